/* `sensible`; with an argument, `hockey`, `rover` or conversations.json's `probe`. C++ too. */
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
