/* `sensible`; with an argument, `hockey`, `rover` or conversations.json's `probe`. C++ too. */
#include <math.h>
#include <string.h>

#include "simplerace.h"

static void sensible(void *, const sr_sensors *s, sr_action *action) {
  action->motor = s->speed > 14 ? -1 : s->speed > 7 ? 0 : 1;
  action->steer = s->angle_to_waypoint > 0 ? -1 : 1;
}

static void hockey(void *, const sr_sensors *s, sr_action *action) {
  double x = (sr_sensor(s, "puck_x") - sr_sensor(s, "left_x")) / 8;
  double y = (sr_sensor(s, "puck_y") - sr_sensor(s, "left_y")) / 8;
  sr_act(action, "left_force_x", x);
  sr_act(action, "left_force_y", y);
  sr_act(action, "right_force_x", x);
  sr_act(action, "right_force_y", y);
}

static void rover(void *, const sr_sensors *s, sr_action *action) {
  double craters = 0;
  for (size_t at = 0; at < sr_object_count(s); at++)
    if (sr_object_is(s, at, "crater")) craters += sr_object(s, at, "x");
  sr_act(action, "pedal", craters);
  sr_act(action, "steering", sr_object_count(s));
}

static void show(double depth) {
  static sr_point points[5000] = {{1, 2}, {3, 4}};
  static char words[200001];
  if (depth == 20) {
    sr_note("café %g", depth);
    sr_plot("depth", depth);
    sr_circle(1, 2, 3, NULL);
    sr_rect(1, 2, 3, 4, "red");
    sr_line(points, 2, 5, "#00ff00");
    sr_polygon(points, 2, NULL);
    sr_text(1, 2, "here", 3, "blue");
  }
  if (depth == 21) {
    for (int at = 0; at < 200000; at += 2) memcpy(words + at, "é", 2);
    sr_note("a\xed\xa0\x80 \xc0\x80 \xe0\x80\x80 \xf4\x90\x80\x80 \xff \xe2\x82");
    sr_note("%s", words);
    sr_plot("depth", NAN);
    sr_polygon(NULL, 3, NULL);
    sr_polygon(points, 5000, NULL);
  }
  for (int count = 0; depth == 22 && count < 3000; count++)
    sr_note("%.100s", (char *)memset(words, 'x', 100));
}

struct probe {
  int calls;
  double turn;
};

static void start(void *state, const sr_trial *trial) {
  ((struct probe *)state)->turn = trial->number + trial->seat / 2.0 + sr_rule(trial, "steps");
}

static void probe(void *memory, const sr_sensors *s, sr_action *action) {
  struct probe *state = (struct probe *)memory;
  double depth = sr_sensor(s, sr_sensor(s, "depth") == 13 ? "unlucky" : "depth");
  show(depth);
  sr_act(action, "turn", state->turn);
  sr_act(action, "push", depth + 10 * sr_sensor(s, "wet") + 100 * ++state->calls);
}

int main(int count, char **words) {
  static sr_bot bot;
  bot.state_size = sizeof(struct probe);
  bot.start = start;
  bot.act = count == 1 ? sensible : words[1][0] == 'h' ? hockey : words[1][0] == 'r' ? rover : probe;
  if (bot.act == rover) bot.game = "rover";
  return sr_run(&bot);
}
