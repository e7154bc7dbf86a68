package simplerace;

import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** What one car knows before a step. It never changes, so a bot may keep it. */
public final class Sensors {
  private final Map<String, Integer> columns;
  private final double[] row;
  private final List<Map<String, Object>> objects;

  Sensors(Map<String, Integer> columns, double[] row, List<Map<String, Object>> objects) {
    this.columns = columns;
    this.row = row;
    this.objects = objects;
  }

  /** In a game that has them, the objects in view, each with the protocol's keys. */
  public List<Map<String, Object>> objects() {
    return objects;
  }

  /** Any game's sensor, by its name in the protocol. Flags are 0 or 1. */
  public double get(String name) {
    Integer column = columns.get(name);
    if (column == null) {
      throw new IllegalArgumentException("there is no sensor " + name + "; use " + columns.keySet());
    }
    return row[column];
  }

  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(", ", "Sensors[", "]");
    columns.forEach((name, column) -> text.add(name + "=" + row[column]));
    return text.toString();
  }

  // Those of simplerace. A positive angle is to the left, and distances are in units of 565 px.
  public double speed() { return get("speed"); }
  public double angleToWaypoint() { return get("angle_to_waypoint"); }
  public double distanceToWaypoint() { return get("distance_to_waypoint"); }
  public double angleToNextWaypoint() { return get("angle_to_next_waypoint"); }
  public double distanceToNextWaypoint() { return get("distance_to_next_waypoint"); }
  public double angleToOpponent() { return get("angle_to_opponent"); }
  public double distanceToOpponent() { return get("distance_to_opponent"); }
  public boolean opponentPresent() { return get("opponent_present") > 0; }
  public boolean passed() { return get("passed") > 0; }
  public boolean opponentPassed() { return get("opponent_passed") > 0; }
  public boolean collided() { return get("collided") > 0; }
  public double x() { return get("x"); }
  public double y() { return get("y"); }
  public double vx() { return get("vx"); }
  public double vy() { return get("vy"); }
  public double heading() { return get("heading"); }
  public double spin() { return get("spin"); }
  public double opponentX() { return get("opponent_x"); }
  public double opponentY() { return get("opponent_y"); }
  public double opponentVx() { return get("opponent_vx"); }
  public double opponentVy() { return get("opponent_vy"); }
  public double opponentHeading() { return get("opponent_heading"); }
  public double opponentSpin() { return get("opponent_spin"); }
  public double waypointX() { return get("waypoint_x"); }
  public double waypointY() { return get("waypoint_y"); }
  public double nextWaypointX() { return get("next_waypoint_x"); }
  public double nextWaypointY() { return get("next_waypoint_y"); }
  public double score() { return get("score"); }
  public double opponentScore() { return get("opponent_score"); }
}
