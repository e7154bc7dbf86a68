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
    Map<String, Object> reply = new HashMap<>(Map.of("tick", frame.get("tick")));
    if (frame.get("rows") instanceof byte[] rows) {
      DoubleBuffer sensors = doubles(rows);
      byte[] packed = new byte[8 * drivers.size() * actionNames.size()];
      DoubleBuffer actions = doubles(packed);
      for (int lane = 0; lane < drivers.size(); lane++) {
        double[] row = new double[columns.size()];
        sensors.get(row);
        actions.put(act(lane, row, frame));
      }
      reply.putAll(Map.of("type", "acts", "rows", packed));
    } else {
      double[] actions = act(0, row(frame), frame);
      for (int at = 0; at < actions.length; at++) {
        reply.put(actionNames.get(at), actions[at]);
      }
      reply.put("type", "act");
    }
    List<Object> notes = new ArrayList<>();
    noteTakers.values().forEach(taker -> taker.moveTo(notes));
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

  private double[] act(int lane, double[] row, Map<String, Object> frame) {
    NoteTaker.CURRENT.set(noteTakers.get(lane));
    try {
      Action action = drivers.get(lane).act(new Sensors(columns, row, objects(frame)));
      double[] numbers = new double[actionNames.size()];
      for (int at = 0; at < numbers.length; at++) {
        Number value = action == null ? null : action.values().get(actionNames.get(at));
        if (value == null) {
          throw new IllegalStateException(
              "act returned " + action + "; return a new Action with " + actionNames);
        }
        numbers[at] = value.doubleValue();
      }
      return numbers;
    } catch (RuntimeException | Error error) {
      // `simplerace score` reads this line to name the trial.
      System.err.println(
          "The bot failed in trial " + (firstTrial + lane) + ", step " + frame.get("step") + ".");
      throw error;
    } finally {
      NoteTaker.CURRENT.set(null);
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
