/* `sensible`, or with the argument `probe`, the bot of conversations.json. It is C++ too. */
#include "simplerace.h"

static void sensible(void *, const sr_sensors *s, sr_action *action) {
  action->motor = s->speed > 14 ? -1 : s->speed > 7 ? 0 : 1;
  action->steer = s->angle_to_waypoint > 0 ? -1 : 1;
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

int main(int count, char **) {
  static sr_bot bot;
  bot.state_size = sizeof(struct probe);
  bot.start = start;
  bot.act = count > 1 ? probe : sensible;
  return sr_run(&bot);
}
