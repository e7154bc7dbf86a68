package simplerace;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** One driver for each lane: a frame in, its reply out. */
final class Lanes {
  private final Function<Trial, ? extends Driver> newDriver;
  private final Map<String, Integer> columns = new LinkedHashMap<>();
  private final List<String> actionNames = new ArrayList<>();
  private final List<Driver> drivers = new ArrayList<>();
  private final Map<Integer, NoteTaker> noteTakers = new LinkedHashMap<>();
  private double[] actions; // of all lanes
  private int firstTrial;

  Lanes(Function<Trial, ? extends Driver> newDriver, Map<String, Object> welcome) {
    this.newDriver = newDriver;
    for (Object name : (List<?>) welcome.get("sensors")) {
      columns.put(name.toString().intern(), columns.size());
    }
    for (Object name : (List<?>) welcome.get("actions")) {
      actionNames.add(name.toString().intern());
    }
  }

  void start(Map<String, Object> start) {
    firstTrial = integer(start, "trial");
    actions = new double[integer(start, "lanes") * actionNames.size()];
    drivers.clear();
    noteTakers.clear();
    if (start.get("notes") instanceof List<?> noted) {
      for (Object lane : noted) {
        noteTakers.computeIfAbsent(((Number) lane).intValue(), NoteTaker::new);
      }
    }
    for (int lane = 0; lane < integer(start, "lanes"); lane++) {
      NoteTaker.CURRENT.set(noteTakers.get(lane));
      drivers.add(newDriver.apply(new Trial(
          firstTrial + lane, integer(start, "seat"), map(start, "rules"), map(start, "map"))));
    }
    NoteTaker.CURRENT.set(null);
  }

  Map<String, Object> answer(Map<String, Object> frame) {
    Map<String, Object> reply = new HashMap<>();
    reply.put("tick", frame.get("tick"));
    List<Map<String, Object>> objects = objects(frame);
    if (frame.get("rows") instanceof byte[] rows) {
      DoubleBuffer sensors = doubles(rows);
      for (int lane = 0; lane < drivers.size(); lane++) {
        double[] row = new double[columns.size()];
        sensors.get(row);
        act(lane, new Sensors(columns, row, objects), frame);
      }
      byte[] packed = new byte[8 * actions.length];
      doubles(packed).put(actions);
      reply.put("type", "acts");
      reply.put("rows", packed);
    } else {
      act(0, new Sensors(columns, row(frame), objects), frame);
      for (int at = 0; at < actionNames.size(); at++) {
        reply.put(actionNames.get(at), actions[at]);
      }
      reply.put("type", "act");
    }
    List<Object> notes = new ArrayList<>();
    for (NoteTaker taker : noteTakers.values()) {
      taker.moveTo(notes);
    }
    if (!notes.isEmpty()) {
      reply.put("notes", notes);
    }
    return reply;
  }

  private double[] row(Map<String, Object> frame) {
    Map<String, Object> first = map(frame, "first_person");
    Map<String, Object> third = map(frame, "third_person");
    double[] row = new double[columns.size()];
    columns.forEach((name, column) -> {
      Object value = first.getOrDefault(name, third.get(name));
      row[column] = value instanceof Boolean flag ? (flag ? 1 : 0) : ((Number) value).doubleValue();
    });
    return row;
  }

  private void act(int lane, Sensors sensors, Map<String, Object> frame) {
    NoteTaker taker = noteTakers.isEmpty() ? null : noteTakers.get(lane);
    if (taker != null) {
      NoteTaker.CURRENT.set(taker);
    }
    try {
      Action action = drivers.get(lane).act(sensors);
      for (int at = 0; at < actionNames.size(); at++) {
        Number value = action == null ? null : action.values().get(actionNames.get(at));
        if (value == null) {
          throw new IllegalStateException(
              "act returned " + action + "; return a new Action with " + actionNames);
        }
        actions[lane * actionNames.size() + at] = value.doubleValue();
      }
    } catch (RuntimeException | Error error) {
      // `simplerace score` reads this line to name the trial.
      System.err.println(
          "The bot failed in trial " + (firstTrial + lane) + ", step " + frame.get("step") + ".");
      throw error;
    } finally {
      if (taker != null) {
        NoteTaker.CURRENT.set(null);
      }
    }
  }

  private static DoubleBuffer doubles(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).asDoubleBuffer();
  }

  private static int integer(Map<String, Object> message, String key) {
    return ((Number) message.get(key)).intValue();
  }

  @SuppressWarnings("unchecked") // as below
  private static List<Map<String, Object>> objects(Map<String, Object> frame) {
    return (List<Map<String, Object>>) frame.getOrDefault("objects", List.of());
  }

  @SuppressWarnings("unchecked") // Wire makes only such maps
  private static Map<String, Object> map(Map<String, Object> message, String key) {
    return (Map<String, Object>) message.get(key);
  }
}
