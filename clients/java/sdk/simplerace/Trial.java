package simplerace;

import java.util.Map;

/** The trial for which a driver is made. The map is null but in a game where bots may know it. */
public record Trial(int number, int seat, Map<String, Object> rules, Map<String, Object> map) {
  /** A rule that is a number, such as "steps". */
  public double rule(String name) {
    if (rules.get(name) instanceof Number value) {
      return value.doubleValue();
    }
    throw new IllegalArgumentException("there is no rule " + name + "; use " + rules.keySet());
  }
}
