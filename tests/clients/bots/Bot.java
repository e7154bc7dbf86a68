import java.util.Map;
import simplerace.Action;
import simplerace.Driver;
import simplerace.Notes;
import simplerace.Sensors;
import simplerace.Simplerace;
import simplerace.Trial;

/** `sensible`; with an argument, `hockey`, `rover` or the `probe` of conversations.json. */
public class Bot {
  static Action sensible(Sensors s) {
    int motor = s.speed() > 14 ? -1 : s.speed() > 7 ? 0 : 1;
    return new Action(motor, s.angleToWaypoint() > 0 ? -1 : 1);
  }

  static Action hockey(Sensors s) {
    double x = (s.get("puck_x") - s.get("left_x")) / 8, y = (s.get("puck_y") - s.get("left_y")) / 8;
    return new Action(
        Map.of("left_force_x", x, "left_force_y", y, "right_force_x", x, "right_force_y", y));
  }

  static Action rover(Sensors s) {
    double craters = s.objects().stream().filter(each -> each.get("kind").equals("crater"))
        .mapToDouble(each -> ((Number) each.get("x")).doubleValue()).sum();
    return new Action(Map.of("pedal", craters, "steering", s.objects().size()));
  }

  static void show(double depth) {
    if (depth == 20) {
      double[][] points = {{1, 2}, {3, 4}};
      Notes.note("café 20");
      Notes.plot("depth", depth);
      Notes.circle(1, 2, 3, null);
      Notes.rect(1, 2, 3, 4, "red");
      Notes.line(points, 5, "#00ff00");
      Notes.polygon(points, null);
      Notes.text(1, 2, "here", 3, "blue");
    }
    if (depth == 21) {
      Notes.note("a\ud800");
      Notes.note("é".repeat(100_000));
      Notes.plot("depth", Double.NaN);
      Notes.polygon(null, null);
      Notes.polygon(new double[5000][2], null);
    }
    for (int count = 0; depth == 22 && count < 3000; count++) {
      Notes.note("x".repeat(100));
    }
  }

  static Driver probe(Trial trial) {
    int[] calls = {0};
    double turn = trial.number() + trial.seat() / 2.0 + trial.rule("steps");
    return s -> {
      double depth = s.get(s.get("depth") == 13 ? "unlucky" : "depth");
      show(depth);
      return new Action(Map.of("turn", turn, "push", depth + 10 * s.get("wet") + 100 * ++calls[0]));
    };
  }

  public static void main(String[] args) {
    String kind = String.join("", args);
    Driver plain =
        kind.equals("hockey") ? Bot::hockey : kind.equals("rover") ? Bot::rover : Bot::sensible;
    new Simplerace().game(kind.equals("rover") ? kind : null)
        .run(trial -> kind.equals("probe") ? probe(trial) : plain);
  }
}
