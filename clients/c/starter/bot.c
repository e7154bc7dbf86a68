/* Try it: simplerace score . */
#include <stdio.h>

#include "simplerace.h"

/* The model is loaded once, in main. All trials share it, so they only read it. */
static double speed_limit, patience;

/* Every trial gets its own zeroed state, and many run at once: keep what changes here. */
struct state {
  int steps_on_waypoint;
};

static void act(void *memory, const sr_sensors *s, sr_action *action) {
  struct state *state = (struct state *)memory;
  state->steps_on_waypoint = s->passed || s->opponent_passed ? 0 : state->steps_on_waypoint + 1;
  /* Too long on one waypoint means that we circle it, and slowing down tightens the turn. */
  double limit = state->steps_on_waypoint > patience ? speed_limit / 3 : speed_limit;
  action->motor = s->speed < limit ? 1 : 0;          /* -1 is backward */
  action->steer = s->angle_to_waypoint > 0 ? -1 : 1; /* -1 is left, as a positive angle is */
}

int main(void) {
  FILE *model = fopen("model.txt", "r");
  if (!model || fscanf(model, "%lf %lf", &speed_limit, &patience) != 2) {
    fputs("model.txt must be in this folder, and hold two numbers\n", stderr);
    return 1;
  }
  fclose(model);

  static sr_bot bot;
  bot.state_size = sizeof(struct state);
  bot.act = act;
  return sr_run(&bot);
}
