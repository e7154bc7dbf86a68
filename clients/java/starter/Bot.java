import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import simplerace.Action;
import simplerace.Driver;
import simplerace.Sensors;
import simplerace.Simplerace;

/** Try it: simplerace score . */
public final class Bot implements Driver {
  record Model(double speedLimit, double patience) {}

  // Every trial gets its own Bot, and many run at once: keep what changes in fields, not statics.
  private final Model model;
  private int stepsOnWaypoint = 0;

  Bot(Model model) {
    this.model = model;
  }

  @Override
  public Action act(Sensors s) {
    stepsOnWaypoint = s.passed() || s.opponentPassed() ? 0 : stepsOnWaypoint + 1;
    // Too long on one waypoint means that we circle it, and slowing down tightens the turn.
    double limit = stepsOnWaypoint > model.patience() ? model.speedLimit() / 3 : model.speedLimit();
    int motor = s.speed() < limit ? 1 : 0; // -1 is backward
    int steer = s.angleToWaypoint() > 0 ? -1 : 1; // -1 is left, as a positive angle is
    return new Action(motor, steer);
  }

  public static void main(String[] args) throws IOException {
    // Load your model here, once. All trials share it, so they only read it.
    String[] numbers = Files.readString(Path.of("model.txt")).trim().split("\\s+");
    Model model = new Model(Double.parseDouble(numbers[0]), Double.parseDouble(numbers[1]));
    new Simplerace().run(trial -> new Bot(model));
  }
}
