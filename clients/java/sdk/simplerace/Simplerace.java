package simplerace;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/**
 * Plays a bot: {@code new Simplerace().play("opponent", "gp").run(trial -> new MyDriver())}.
 *
 * <p>SIMPLERACE_SERVER and SIMPLERACE_TOKEN win over what is set here, so that the same program
 * runs in practice and in a league.
 */
public final class Simplerace {
  private final Map<String, Object> play = new HashMap<>();
  private final Map<String, Object> hello = new HashMap<>(
      Map.of("type", "hello", "protocol", 1, "name", "Java bot", "lanes", 1000, "play", play));
  private String server = "127.0.0.1:9000";

  /** HOST:PORT, or tls://HOST:PORT. */
  public Simplerace server(String address) {
    server = address;
    return this;
  }

  public Simplerace token(String token) {
    return say("token", token);
  }

  public Simplerace name(String name) {
    return say("name", name);
  }

  public Simplerace game(String game) {
    return say("game", game);
  }

  /** The most trials at once. */
  public Simplerace lanes(int lanes) {
    return say("lanes", lanes);
  }

  /** Sets a key of the protocol's {@code play} to a string, a number or a map. */
  public Simplerace play(String key, Object value) {
    play.put(key, value);
    return this;
  }

  private Simplerace say(String key, Object value) {
    hello.put(key, value);
    return this;
  }

  /**
   * Makes a driver for every trial, plays until the server is done, and returns its {@code done}.
   *
   * @throws SimpleraceException if the server refuses or ends the run, or is not there
   */
  public Map<String, Object> run(Function<Trial, ? extends Driver> newDriver) {
    String token = variable("SIMPLERACE_TOKEN", null);
    if (token != null) {
      token(token);
    }
    try (Wire wire = new Wire(variable("SIMPLERACE_SERVER", server))) {
      wire.send(hello);
      Map<String, Object> done = converse(wire, newDriver);
      if (token == null || token.startsWith("sr_")) { // a team's, so nobody launched us
        System.err.printf(Locale.ROOT, "Mean score %.2f; trials: %s, late steps: %s%n",
            ((Number) done.get("mean")).doubleValue(), done.get("trials"), done.get("late_steps"));
      }
      return done;
    }
  }

  private Map<String, Object> converse(Wire wire, Function<Trial, ? extends Driver> bot) {
    Lanes lanes = null;
    Map<String, Object> frame = null;
    Object reason = "";
    boolean realtime = false;
    while (true) {
      Map<String, Object> message = wire.receive();
      switch (String.valueOf(message.get("type"))) {
        case "welcome" -> {
          Object game = hello.get("game");
          if (game != null && !game.equals(message.get("game"))) { // a launcher chooses the game
            throw new SimpleraceException("bad_message",
                "this bot plays " + game + ", not " + message.get("game") + "; add --game " + game);
          }
          lanes = new Lanes(bot, message);
        }
        case "start" -> {
          realtime = "realtime".equals(message.get("clock"));
          lanes.start(message);
        }
        case "frame", "frames" -> frame = message;
        case "waiting" -> {
          if (!reason.equals(reason = message.get("reason"))) {
            System.err.println(reason);
          }
        }
        case "done" -> {
          return message;
        }
        case "error" -> throw new SimpleraceException(
            String.valueOf(message.get("code")), String.valueOf(message.get("message")));
        default -> {}
      }
      // In real time only the newest frame is answered, but each trial's last one always is.
      if (frame != null && (!realtime || "end".equals(message.get("type")) || !wire.hasMore())) {
        wire.send(lanes.answer(frame));
        frame = null;
      }
    }
  }

  private static String variable(String name, String otherwise) {
    String value = System.getenv(name);
    return value == null || value.isEmpty() ? otherwise : value;
  }
}
