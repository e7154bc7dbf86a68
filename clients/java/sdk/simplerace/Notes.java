package simplerace;

/**
 * Shows text, numbers and shapes in the replay, at the step and in the trial that a driver is in.
 *
 * <p>Shapes are in the game's own coordinates, and a point is {x, y}. A colour is "#rrggbb", red,
 * blue, green, gold, grey, ink or floor; null is ink. A call does nothing if nobody will look.
 */
public final class Notes {
  private Notes() {}

  public static void note(String text) {
    NoteTaker.add("note", text);
  }

  /** Adds this step's point to the curve of that name. */
  public static void plot(String name, double number) {
    NoteTaker.add("plot", name, number);
  }

  public static void circle(double x, double y, double radius, String colour) {
    NoteTaker.add("circle", x, y, radius, orInk(colour));
  }

  /** Its top left corner is at x and y. */
  public static void rect(double x, double y, double width, double height, String colour) {
    NoteTaker.add("rect", x, y, width, height, orInk(colour));
  }

  public static void line(double[][] points, double width, String colour) {
    NoteTaker.add("line", points, width, orInk(colour));
  }

  public static void polygon(double[][] points, String colour) {
    NoteTaker.add("polygon", points, orInk(colour));
  }

  /** Its middle is at x and y. */
  public static void text(double x, double y, String text, double height, String colour) {
    NoteTaker.add("text", x, y, text, height, orInk(colour));
  }

  private static String orInk(String colour) {
    return colour == null ? "ink" : colour;
  }
}
