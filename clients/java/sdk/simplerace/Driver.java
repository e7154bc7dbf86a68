package simplerace;

/** A bot in one trial. */
@FunctionalInterface
public interface Driver {
  Action act(Sensors sensors);
}
