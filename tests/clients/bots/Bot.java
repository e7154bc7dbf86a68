import java.util.Map;
import simplerace.Action;
import simplerace.Driver;
import simplerace.Sensors;
import simplerace.Simplerace;
import simplerace.Trial;

/** `sensible`, or with the argument `probe`, the bot of conversations.json. */
public class Bot {
  static Action sensible(Sensors s) {
    int motor = s.speed() > 14 ? -1 : s.speed() > 7 ? 0 : 1;
    return new Action(motor, s.angleToWaypoint() > 0 ? -1 : 1);
  }

  static Driver probe(Trial trial) {
    int[] calls = {0};
    double turn = trial.number() + trial.seat() / 2.0 + trial.rule("steps");
    return s -> {
      double depth = s.get(s.get("depth") == 13 ? "unlucky" : "depth");
      return new Action(Map.of("turn", turn, "push", depth + 10 * s.get("wet") + 100 * ++calls[0]));
    };
  }

  public static void main(String[] args) {
    new Simplerace().run(trial -> args.length > 0 ? probe(trial) : Bot::sensible);
  }
}
