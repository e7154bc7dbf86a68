package simplerace;

import java.util.Map;

/** A number for each of the game's actions, by name. */
public record Action(Map<String, ? extends Number> values) {
  /** For simplerace. Each is -1 (backward, left), 0 or 1 (forward, right). */
  public Action(int motor, int steer) {
    this(Map.of("motor", motor, "steer", steer));
  }
}
