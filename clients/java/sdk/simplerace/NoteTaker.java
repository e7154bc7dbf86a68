package simplerace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Collects one lane's notes until the next reply takes them. The server checks their values. */
final class NoteTaker {
  /** It is set only while a driver works on a trial whose notes somebody will see. */
  static final ThreadLocal<NoteTaker> CURRENT = new ThreadLocal<>();

  private static final int NOTICE_BYTES = 100;
  private static final int STEP_BYTES = (8 << 10) - NOTICE_BYTES;
  private static final int TRIAL_BYTES = (1 << 20) - NOTICE_BYTES;
  private static final int MAX_TEXT = 1000;
  private static final int MAX_POINTS = 400;
  private static final String STEP_IS_FULL =
      "Some notes are left out, as a step keeps 8 KB of them.";
  private static final String TRIAL_IS_FULL =
      "The rest is left out, as a trial keeps 1 MB of notes.";

  private final int lane;
  private final List<Object> notes = new ArrayList<>();
  private int stepUsed;
  private int trialUsed;
  private boolean stepIsFull;
  private boolean trialIsFull;

  NoteTaker(int lane) {
    this.lane = lane;
  }

  static void add(Object... values) {
    NoteTaker taker = CURRENT.get();
    if (taker != null && !taker.stepIsFull && !taker.trialIsFull) {
      taker.admit(Arrays.stream(values).map(NoteTaker::plain).toList());
    }
  }

  void moveTo(List<Object> reply) {
    reply.addAll(notes);
    notes.clear();
    stepUsed = 0;
    stepIsFull = false;
  }

  private void admit(List<Object> values) {
    int size = size(values);
    trialIsFull = trialUsed + size > TRIAL_BYTES;
    stepIsFull = stepUsed + size > STEP_BYTES;
    if (trialIsFull || stepIsFull) {
      values = List.of("note", trialIsFull ? TRIAL_IS_FULL : STEP_IS_FULL);
      size = size(values);
    }
    stepUsed += size;
    trialUsed += size;
    List<Object> note = new ArrayList<>(values);
    note.add(0, lane);
    notes.add(note);
  }

  /** Makes a copy that is safe to send. One point too many is kept, for the server to name. */
  private static Object plain(Object value) {
    if (value instanceof double[][] points) {
      return Arrays.stream(points).limit(MAX_POINTS + 1).map(NoteTaker::pair).toList();
    }
    if (value instanceof Double) {
      return value;
    }
    int[] start = String.valueOf(value).codePoints().limit(MAX_TEXT).toArray();
    return new String(new String(start, 0, start.length).getBytes(UTF_8), UTF_8); // no half pairs
  }

  private static List<Double> pair(double[] point) {
    return point != null && point.length == 2 ? List.of(point[0], point[1]) : List.of();
  }

  /** Counts as the server does. */
  private static int size(List<Object> values) {
    int size = 6;
    for (Object value : values) {
      if (value instanceof String text) {
        size += 3 + text.getBytes(UTF_8).length;
      } else {
        size += value instanceof List<?> points ? 3 + 19 * points.size() : 9;
      }
    }
    return size;
  }
}
