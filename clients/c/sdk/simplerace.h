/* Write a simplerace bot in C or C++. Compile simplerace.c as C, and link msgpack-c. */
#ifndef SIMPLERACE_H
#define SIMPLERACE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A positive angle is to the left, distances are in units of 565 px, and flags are 0 or 1. */
#define SR_SENSORS(X) \
  X(speed) X(angle_to_waypoint) X(distance_to_waypoint) X(angle_to_next_waypoint) \
  X(distance_to_next_waypoint) X(angle_to_opponent) X(distance_to_opponent) \
  X(opponent_present) X(passed) X(opponent_passed) X(collided) X(x) X(y) X(vx) X(vy) \
  X(heading) X(spin) X(opponent_x) X(opponent_y) X(opponent_vx) X(opponent_vy) \
  X(opponent_heading) X(opponent_spin) X(waypoint_x) X(waypoint_y) X(next_waypoint_x) \
  X(next_waypoint_y) X(score) X(opponent_score)

/* The fields are simplerace's sensors. Any game's are read with sr_sensor. */
typedef struct {
#define SR_FIELD(name) double name;
  SR_SENSORS(SR_FIELD)
#undef SR_FIELD
  const struct sr_game *game_;
  const double *row_;
  const void *objects_;
} sr_sensors;

/* It starts neutral. The fields are simplerace's actions. Any game's are set with sr_act. */
typedef struct {
  double motor; /* -1 backward, 0 neutral, 1 forward */
  double steer; /* -1 left, 0 straight, 1 right */
  const struct sr_game *game_;
  double *row_;
} sr_action;

typedef struct {
  int number;
  int seat;
  const void *rules_;
} sr_trial;

/* Only `act` is needed. What a callback is given lasts until it returns. */
typedef struct {
  /* Each trial gets so many zeroed bytes as its `state`. Many trials run at once. */
  size_t state_size;
  void (*start)(void *state, const sr_trial *trial);
  void (*act)(void *state, const sr_sensors *sensors, sr_action *action);
  void (*end)(void *state); /* frees what `start` took */

  const char *server; /* HOST:PORT; SIMPLERACE_SERVER overrides it */
  const char *token;  /* SIMPLERACE_TOKEN overrides it */
  const char *name, *game;
  int lanes; /* the most trials at once; 1000 unless set */

  /* The protocol's `play`. */
  const char *mode, *opponent, *room, *clock, *seed;
  int trials, step_ms;
} sr_bot;

/* Plays until the server is done, and returns 0. Otherwise prints why not, and returns 1. */
int sr_run(const sr_bot *bot);

/* By name. An unknown name ends the program, with the names that there are. */
double sr_sensor(const sr_sensors *sensors, const char *name);
void sr_act(sr_action *action, const char *name, double value);
double sr_rule(const sr_trial *trial, const char *name);

/* In a game that has them, the objects in view: how many, each one's kind, and its numbers by name. */
size_t sr_object_count(const sr_sensors *sensors);
int sr_object_is(const sr_sensors *sensors, size_t index, const char *kind);
double sr_object(const sr_sensors *sensors, size_t index, const char *name);

/* These show in the replay, at the step and in the trial of the `start` or `act` that calls them.
   They do nothing if nobody will look. Shapes are in the game's own coordinates. A colour is
   "#rrggbb", red, blue, green, gold, grey, ink or floor; NULL is ink. */
typedef struct {
  double x, y;
} sr_point;

void sr_note(const char *format, ...); /* as printf */
void sr_plot(const char *name, double number);
void sr_circle(double x, double y, double radius, const char *colour);
void sr_rect(double left, double top, double width, double height, const char *colour);
void sr_line(const sr_point *points, size_t count, double width, const char *colour);
void sr_polygon(const sr_point *points, size_t count, const char *colour);
void sr_text(double middle_x, double middle_y, const char *text, double height, const char *colour);

#ifdef __cplusplus
}
#endif
#endif
