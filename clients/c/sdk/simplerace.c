#define _POSIX_C_SOURCE 200809L
#include "simplerace.h"

#include <arpa/inet.h>
#include <errno.h>
#include <msgpack.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_BYTES = 1 << 20, MAX_COLUMNS = 1024, GOING_ON = -1 };
enum { MAX_TEXT = 1000, MAX_POINTS = 400, NOTICE_BYTES = 100 };
enum { STEP_BYTES = (8 << 10) - NOTICE_BYTES, TRIAL_BYTES = (1 << 20) - NOTICE_BYTES };

typedef struct {
  size_t count;
  char *names[MAX_COLUMNS];
} name_list;

struct sr_game {
  name_list sensors, actions;
  /* The columns of the structs' own fields; -1 where this game has none of that name. */
#define COLUMN(name) int name;
  struct { SR_SENSORS(COLUMN) COLUMN(motor) COLUMN(steer) } at;
};

/* A decoded message points into its bytes. */
typedef struct {
  char bytes[MAX_BYTES];
  msgpack_unpacked decoded;
} message;

/* The notes that wait for the next reply. */
typedef struct {
  msgpack_sbuffer packed;
  size_t count;
} note_list;

/* One lane's room for notes. */
typedef struct {
  note_list *notes; /* NULL if nobody will see them, or the trial is full */
  size_t lane, step_used, trial_used;
  bool step_is_full;
} note_taker;

typedef struct {
  const sr_bot *bot;
  const char *server;
  int socket;
  msgpack_sbuffer out;
  msgpack_packer packer;
  message messages[2]; /* the one being read, and a frame that is not yet answered */
  struct sr_game game;
  size_t lanes;
  char *states;
  double *actions;
  note_taker *note_takers;
  note_list notes;
  int first_trial;
  bool realtime, told_of_waiting;
} session;

/* Where the bot is, should it call exit. */
static _Thread_local int acting_in_trial = -1, acting_in_step;

static void blame(void) {
  if (acting_in_trial >= 0)
    fprintf(stderr, "The bot failed in trial %d, step %d.\n", acting_in_trial, acting_in_step);
}

static int fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  fputs("simplerace: ", stderr);
  vfprintf(stderr, format, values);
  fputs("\n", stderr);
  va_end(values);
  return 1;
}

static void *zeroed(size_t size) {
  void *memory = calloc(1, size ? size : 1);
  if (!memory) exit(fail("out of memory"));
  return memory;
}

/* Reading messages */

static msgpack_object_str text(msgpack_object value) {
  return value.type == MSGPACK_OBJECT_STR ? value.via.str : (msgpack_object_str){0, ""};
}

static bool equals(msgpack_object value, const char *wanted) {
  msgpack_object_str own = text(value);
  return own.size == strlen(wanted) && !memcmp(own.ptr, wanted, own.size);
}

static msgpack_object field(msgpack_object map, const char *key) {
  for (size_t at = 0; map.type == MSGPACK_OBJECT_MAP && at < map.via.map.size; at++)
    if (equals(map.via.map.ptr[at].key, key)) return map.via.map.ptr[at].val;
  return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static double number(msgpack_object value) {
  switch (value.type) {
    case MSGPACK_OBJECT_BOOLEAN: return value.via.boolean;
    case MSGPACK_OBJECT_POSITIVE_INTEGER: return (double)value.via.u64;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: return (double)value.via.i64;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: return value.via.f64;
    default: return 0;
  }
}

static bool read_all(int socket, void *into, size_t size) {
  for (size_t have = 0; have < size;) {
    ssize_t got = recv(socket, (char *)into + have, size - have, MSG_WAITALL);
    if (got > 0) have += (size_t)got;
    else if (got == 0 || errno != EINTR) return false;
  }
  return true;
}

static int receive(session *s, message *into) {
  uint32_t size = 0;
  bool open = read_all(s->socket, &size, 4);
  size = ntohl(size);
  if (!open || (size <= MAX_BYTES && !read_all(s->socket, into->bytes, size)))
    return fail("%s closed the connection before the run was done (closed)", s->server);
  if (size > MAX_BYTES ||
      msgpack_unpack_next(&into->decoded, into->bytes, size, NULL) != MSGPACK_UNPACK_SUCCESS)
    return fail("%s is not a simplerace port for bots (bad_message)", s->server);
  return GOING_ON;
}

/* Writing messages. A null is the same as a missing key. */

static void put_text(session *s, const char *key, const char *value) {
  msgpack_pack_str_with_body(&s->packer, key, strlen(key));
  if (value) msgpack_pack_str_with_body(&s->packer, value, strlen(value));
  else msgpack_pack_nil(&s->packer);
}

static void put_count(session *s, const char *key, int value) {
  msgpack_pack_str_with_body(&s->packer, key, strlen(key));
  if (value) msgpack_pack_int(&s->packer, value);
  else msgpack_pack_nil(&s->packer);
}

static void begin(session *s, const char *type, size_t other_keys) {
  msgpack_sbuffer_clear(&s->out);
  msgpack_sbuffer_write(&s->out, "size", 4);
  msgpack_pack_map(&s->packer, 1 + other_keys);
  put_text(s, "type", type);
}

static void flush(session *s) {
  fflush(stdout); /* a bot that crashes or is killed would lose what it printed */
  uint32_t size = htonl((uint32_t)s->out.size - 4);
  memcpy(s->out.data, &size, 4);
  for (size_t sent = 0; sent < s->out.size;) {
    ssize_t more = send(s->socket, s->out.data + sent, s->out.size - sent, MSG_NOSIGNAL);
    if (more > 0) sent += (size_t)more;
    else if (errno != EINTR) return; /* the next read gives the server's reason */
  }
}

/* Sensors, actions and rules by name */

static int find(const name_list *list, const char *name) {
  for (size_t at = 0; at < list->count; at++)
    if (!strcmp(list->names[at], name)) return (int)at;
  return -1;
}

static int column(const name_list *list, const char *kind, const char *name) {
  int found = find(list, name);
  if (found >= 0) return found;
  fail("there is no %s %s; use one of these:", kind, name);
  for (size_t at = 0; at < list->count; at++) fprintf(stderr, "  %s\n", list->names[at]);
  exit(1);
}

double sr_sensor(const sr_sensors *sensors, const char *name) {
  return sensors->row_[column(&sensors->game_->sensors, "sensor", name)];
}

void sr_act(sr_action *action, const char *name, double value) {
  int at = column(&action->game_->actions, "action", name);
  action->row_[at] = value;
  if (at == action->game_->at.motor) action->motor = value;
  if (at == action->game_->at.steer) action->steer = value;
}

size_t sr_object_count(const sr_sensors *sensors) {
  const msgpack_object *objects = sensors->objects_;
  return objects && objects->type == MSGPACK_OBJECT_ARRAY ? objects->via.array.size : 0;
}

static msgpack_object object_field(const sr_sensors *sensors, size_t index, const char *name) {
  const msgpack_object *objects = sensors->objects_;
  msgpack_object value = {.type = MSGPACK_OBJECT_NIL};
  if (index < sr_object_count(sensors)) value = field(objects->via.array.ptr[index], name);
  if (value.type == MSGPACK_OBJECT_NIL) exit(fail("there is no object %zu with a %s", index, name));
  return value;
}

int sr_object_is(const sr_sensors *sensors, size_t index, const char *kind) {
  return equals(object_field(sensors, index, "kind"), kind);
}

double sr_object(const sr_sensors *sensors, size_t index, const char *name) {
  return number(object_field(sensors, index, name));
}

double sr_rule(const sr_trial *trial, const char *name) {
  const msgpack_object *rules = trial->rules_;
  if (field(*rules, name).type != MSGPACK_OBJECT_NIL) return number(field(*rules, name));
  fail("there is no rule %s; the rules are:", name);
  msgpack_object_print(stderr, *rules);
  exit(1);
}

static void read_names(name_list *list, msgpack_object names) {
  while (list->count) free(list->names[--list->count]);
  size_t count = names.type == MSGPACK_OBJECT_ARRAY ? names.via.array.size : 0;
  for (; list->count < count && list->count < MAX_COLUMNS; list->count++) {
    msgpack_object_str name = text(names.via.array.ptr[list->count]);
    list->names[list->count] = memcpy(zeroed(name.size + 1), name.ptr, name.size);
  }
}

static void read_welcome(struct sr_game *game, msgpack_object welcome) {
  read_names(&game->sensors, field(welcome, "sensors"));
  read_names(&game->actions, field(welcome, "actions"));
#define LOCATE(name) game->at.name = find(&game->sensors, #name);
  SR_SENSORS(LOCATE)
  game->at.motor = find(&game->actions, "motor");
  game->at.steer = find(&game->actions, "steer");
}

/* Notes. The server checks their values. */

static _Thread_local note_taker *noting; /* the lane that the bot works on */

static bool has_room(void) { return noting && noting->notes && !noting->step_is_full; }

/* The bytes of the UTF-8 character that begins here, or 0 if it is not valid. */
static size_t character_size(const unsigned char *at) {
  if (*at < 0x80) return 1;
  if (*at < 0xC2 || *at > 0xF4) return 0;
  size_t size = *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
  for (size_t next = 1; next < size; next++)
    if ((at[next] & 0xC0) != 0x80) return 0;
  bool is_overlong = (*at == 0xE0 && at[1] < 0xA0) || (*at == 0xF0 && at[1] < 0x90);
  bool is_no_character = (*at == 0xED && at[1] > 0x9F) || (*at == 0xF4 && at[1] > 0x8F);
  return is_overlong || is_no_character ? 0 : size;
}

/* These two return the size that the server counts. */

static size_t pack_text(msgpack_packer *packer, const char *from) {
  char valid[4 * MAX_TEXT];
  size_t size = 0;
  for (int count = 0; from && from[size] && count < MAX_TEXT; count++) {
    size_t more = character_size((const unsigned char *)from + size);
    if (!more) valid[size++] = '?';
    for (; more; more--, size++) valid[size] = from[size];
  }
  msgpack_pack_str_with_body(packer, size ? valid : "", size);
  return 3 + size;
}

static size_t pack_points(msgpack_packer *packer, const sr_point *points, size_t count) {
  if (!points) count = 0;
  if (count > MAX_POINTS) count = MAX_POINTS + 1; /* for the server to name */
  msgpack_pack_array(packer, count);
  for (size_t at = 0; at < count; at++) {
    msgpack_pack_array(packer, 2);
    msgpack_pack_double(packer, points[at].x);
    msgpack_pack_double(packer, points[at].y);
  }
  return 3 + 19 * count;
}

/* Each letter of `types` is a number, a text, or points and their count. */
static size_t pack_note(const char *kind, const char *types, va_list values) {
  msgpack_packer packer;
  msgpack_packer_init(&packer, &noting->notes->packed, msgpack_sbuffer_write);
  msgpack_pack_array(&packer, 2 + strlen(types));
  msgpack_pack_int(&packer, (int)noting->lane);
  size_t size = 6 + pack_text(&packer, kind);
  for (; *types; types++) {
    if (*types == 'n') {
      msgpack_pack_double(&packer, va_arg(values, double));
      size += 9;
    } else if (*types == 't') {
      size += pack_text(&packer, va_arg(values, const char *));
    } else {
      const sr_point *points = va_arg(values, const sr_point *);
      size += pack_points(&packer, points, va_arg(values, size_t));
    }
  }
  return size;
}

static size_t pack_notice(const char *types, ...) {
  va_list values;
  va_start(values, types);
  size_t size = pack_note("note", types, values);
  va_end(values);
  return size;
}

static void add_note(const char *kind, const char *types, ...) {
  if (!has_room()) return;
  note_list *notes = noting->notes;
  size_t before = notes->packed.size;
  va_list values;
  va_start(values, types);
  size_t size = pack_note(kind, types, values);
  va_end(values);
  if (noting->trial_used + size > TRIAL_BYTES) {
    notes->packed.size = before;
    size = pack_notice("t", "The rest is left out, as a trial keeps 1 MB of notes.");
    noting->notes = NULL;
  } else if (noting->step_used + size > STEP_BYTES) {
    notes->packed.size = before;
    size = pack_notice("t", "Some notes are left out, as a step keeps 8 KB of them.");
    noting->step_is_full = true;
  }
  noting->step_used += size;
  noting->trial_used += size;
  notes->count++;
}

void sr_note(const char *format, ...) {
  if (!has_room()) return;
  char line[4 * MAX_TEXT + 1] = "";
  va_list values;
  va_start(values, format);
  if (format) vsnprintf(line, sizeof line, format, values);
  va_end(values);
  add_note("note", "t", line);
}

static const char *or_ink(const char *colour) { return colour ? colour : "ink"; }

void sr_plot(const char *name, double number) { add_note("plot", "tn", name, number); }

void sr_circle(double x, double y, double radius, const char *colour) {
  add_note("circle", "nnnt", x, y, radius, or_ink(colour));
}

void sr_rect(double left, double top, double width, double height, const char *colour) {
  add_note("rect", "nnnnt", left, top, width, height, or_ink(colour));
}

void sr_line(const sr_point *points, size_t count, double width, const char *colour) {
  add_note("line", "pnt", points, count, width, or_ink(colour));
}

void sr_polygon(const sr_point *points, size_t count, const char *colour) {
  add_note("polygon", "pt", points, count, or_ink(colour));
}

void sr_text(double x, double y, const char *text, double height, const char *colour) {
  add_note("text", "nntnt", x, y, text, height, or_ink(colour));
}

static void clear_notes(note_list *notes) {
  msgpack_sbuffer_clear(&notes->packed);
  notes->count = 0;
}

static void put_notes(session *s) {
  msgpack_pack_str_with_body(&s->packer, "notes", 5);
  msgpack_pack_array(&s->packer, s->notes.count);
  msgpack_sbuffer_write(&s->out, s->notes.packed.data, s->notes.packed.size);
  clear_notes(&s->notes);
}

/* Lanes */

static void end_trials(session *s) {
  for (size_t lane = 0; s->bot->end && lane < s->lanes; lane++)
    s->bot->end(s->states + lane * s->bot->state_size);
  free(s->states);
  free(s->actions);
  free(s->note_takers);
  clear_notes(&s->notes);
}

static void start_trials(session *s, msgpack_object start) {
  end_trials(s);
  s->realtime = equals(field(start, "clock"), "realtime");
  s->lanes = (size_t)number(field(start, "lanes"));
  s->states = zeroed(s->lanes * s->bot->state_size);
  s->actions = zeroed(s->lanes * s->game.actions.count * sizeof(double));
  msgpack_object rules = field(start, "rules");
  sr_trial trial = {(int)number(field(start, "trial")), (int)number(field(start, "seat")), &rules};
  s->first_trial = trial.number;
  s->note_takers = zeroed(s->lanes * sizeof(note_taker));
  msgpack_object noted = field(start, "notes");
  for (size_t at = 0; noted.type == MSGPACK_OBJECT_ARRAY && at < noted.via.array.size; at++) {
    size_t lane = (size_t)number(noted.via.array.ptr[at]);
    if (lane < s->lanes) s->note_takers[lane] = (note_taker){.notes = &s->notes, .lane = lane};
  }
  for (size_t lane = 0; s->bot->start && lane < s->lanes; lane++, trial.number++) {
    noting = &s->note_takers[lane];
    s->bot->start(s->states + lane * s->bot->state_size, &trial);
  }
  noting = NULL;
}

static void act(session *s, size_t lane, const double *row, const msgpack_object *objects) {
  const struct sr_game *game = &s->game;
  sr_sensors sensors = {.game_ = game, .row_ = row, .objects_ = objects};
#define COPY(name) if (game->at.name >= 0) sensors.name = row[game->at.name];
  SR_SENSORS(COPY)
  sr_action action = {.game_ = game, .row_ = s->actions + lane * game->actions.count};
  memset(action.row_, 0, game->actions.count * sizeof(double));
  acting_in_trial = s->first_trial + (int)lane;
  noting = &s->note_takers[lane];
  s->bot->act(s->states + lane * s->bot->state_size, &sensors, &action);
  noting->step_used = 0;
  noting->step_is_full = false;
  noting = NULL;
  acting_in_trial = -1;
  if (game->at.motor >= 0) action.row_[game->at.motor] = action.motor;
  if (game->at.steer >= 0) action.row_[game->at.steer] = action.steer;
}

static int answer(session *s, msgpack_object frame) {
  const name_list *sensors = &s->game.sensors, *actions = &s->game.actions;
  msgpack_object rows = field(frame, "rows");
  bool many = rows.type == MSGPACK_OBJECT_BIN;
  double row[MAX_COLUMNS];
  size_t row_size = sensors->count * sizeof(double);
  if (many ? rows.via.bin.size != s->lanes * row_size : s->lanes != 1)
    return fail("%s sent a frame that does not fit its start (bad_message)", s->server);

  acting_in_step = (int)number(field(frame, "step"));
  if (many) {
    for (size_t lane = 0; lane < s->lanes; lane++)
      act(s, lane, memcpy(row, rows.via.bin.ptr + lane * row_size, row_size), NULL);
  } else {
    msgpack_object first = field(frame, "first_person"), third = field(frame, "third_person");
    for (size_t at = 0; at < sensors->count; at++) {
      msgpack_object value = field(first, sensors->names[at]);
      row[at] = number(value.type == MSGPACK_OBJECT_NIL ? field(third, sensors->names[at]) : value);
    }
    msgpack_object objects = field(frame, "objects");
    act(s, 0, row, &objects);
  }

  begin(s, many ? "acts" : "act", (s->notes.count ? 2 : 1) + (many ? 1 : actions->count));
  msgpack_pack_str_with_body(&s->packer, "tick", 4);
  msgpack_pack_object(&s->packer, field(frame, "tick"));
  if (s->notes.count) put_notes(s);
  if (many) {
    msgpack_pack_str_with_body(&s->packer, "rows", 4);
    msgpack_pack_bin_with_body(&s->packer, s->actions, s->lanes * actions->count * sizeof(double));
  } else {
    for (size_t at = 0; at < actions->count; at++) {
      msgpack_pack_str_with_body(&s->packer, actions->names[at], strlen(actions->names[at]));
      msgpack_pack_double(&s->packer, s->actions[at]);
    }
  }
  flush(s);
  return GOING_ON;
}

/* The conversation */

static const char *variable(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

static int dial(session *s) {
  if (strstr(s->server, "tls://"))
    return fail("this SDK has no TLS; `simplerace score --server` can supply it");
  char address[300];
  snprintf(address, sizeof address, "%s", s->server);
  char *colon = strrchr(address, ':'), *bracket = strrchr(address, ']');
  const char *port = colon && (!bracket || colon > bracket) ? (*colon = 0, colon + 1) : "9000";
  if (bracket) *bracket = 0;
  struct addrinfo *found, wanted = {.ai_socktype = SOCK_STREAM};
  int unknown = getaddrinfo(address + (address[0] == '['), port, &wanted, &found), why = 0;
  for (struct addrinfo *each = unknown ? NULL : found; each && s->socket < 0; each = each->ai_next) {
    s->socket = socket(each->ai_family, SOCK_STREAM, 0);
    if (connect(s->socket, each->ai_addr, each->ai_addrlen)) {
      why = errno;
      close(s->socket);
      s->socket = -1;
    }
  }
  if (!unknown) freeaddrinfo(found);
  if (s->socket < 0)
    return fail("cannot connect to %s: %s. Start simplerace-server there, or use `simplerace score`"
                " (closed)", s->server, unknown ? gai_strerror(unknown) : strerror(why));
  setsockopt(s->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  return GOING_ON;
}

static void say_hello(session *s) {
  const sr_bot *bot = s->bot;
  begin(s, "hello", 6);
  put_count(s, "protocol", 1);
  put_text(s, "name", bot->name ? bot->name : "C bot");
  put_text(s, "token", variable("SIMPLERACE_TOKEN", bot->token));
  put_text(s, "game", bot->game);
  put_count(s, "lanes", bot->lanes ? bot->lanes : 1000);
  msgpack_pack_str_with_body(&s->packer, "play", 4);
  msgpack_pack_map(&s->packer, 7);
  put_text(s, "mode", bot->mode);
  put_text(s, "opponent", bot->opponent);
  put_text(s, "room", bot->room);
  put_text(s, "clock", bot->clock);
  put_text(s, "seed", bot->seed);
  put_count(s, "trials", bot->trials);
  put_count(s, "step_ms", bot->step_ms);
  flush(s);
}

static int converse(session *s) {
  message *next = &s->messages[0], *frame = NULL;
  int status;
  while ((status = receive(s, next)) == GOING_ON) {
    msgpack_object got = next->decoded.data, type = field(got, "type");
    if (equals(type, "frame") || equals(type, "frames")) {
      frame = next;
      next = &s->messages[frame == &s->messages[0]];
    } else if (equals(type, "welcome")) {
      const char *own = s->bot->game; /* a launcher chooses the game */
      msgpack_object_str given = text(field(got, "game"));
      if (own && !equals(field(got, "game"), own))
        return fail("this bot plays %s, not %.*s; add --game %s (bad_message)", own,
                    (int)given.size, given.ptr, own);
      read_welcome(&s->game, got);
    } else if (equals(type, "start")) {
      start_trials(s, got);
    } else if (equals(type, "waiting") && !s->told_of_waiting) {
      msgpack_object_str reason = text(field(got, "reason"));
      fprintf(stderr, "%.*s\n", (int)reason.size, reason.ptr);
      s->told_of_waiting = true;
    } else if (equals(type, "error")) {
      msgpack_object_str why = text(field(got, "message")), code = text(field(got, "code"));
      return fail("%.*s (%.*s)", (int)why.size, why.ptr, (int)code.size, code.ptr);
    } else if (equals(type, "done")) {
      if (!strncmp(variable("SIMPLERACE_TOKEN", "sr_"), "sr_", 3)) /* none, or a team's */
        fprintf(stderr, "Mean score %.2f; trials: %.0f, late steps: %.0f\n",
                number(field(got, "mean")), number(field(got, "trials")),
                number(field(got, "late_steps")));
      return 0;
    }
    /* In real time only the newest frame is answered, but each trial's last one always is. */
    struct pollfd more = {.fd = s->socket, .events = POLLIN};
    if (frame && (!s->realtime || equals(type, "end") || poll(&more, 1, 0) < 1)) {
      if ((status = answer(s, frame->decoded.data)) != GOING_ON) break;
      frame = NULL;
    }
  }
  return status;
}

int sr_run(const sr_bot *bot) {
  if (!bot->act) return fail("set the bot's act function before sr_run");
  if (htonl(1) == 1) return fail("this SDK needs a little-endian processor");
  static bool blames_at_exit;
  blames_at_exit = blames_at_exit || !atexit(blame);
  session *s = zeroed(sizeof *s);
  s->bot = bot;
  s->server = variable("SIMPLERACE_SERVER", bot->server ? bot->server : "127.0.0.1:9000");
  s->socket = -1;
  msgpack_packer_init(&s->packer, &s->out, msgpack_sbuffer_write);
  int status = dial(s);
  if (status == GOING_ON) {
    say_hello(s);
    status = converse(s);
    close(s->socket);
  }
  end_trials(s);
  read_welcome(&s->game, (msgpack_object){.type = MSGPACK_OBJECT_NIL}); /* frees the names */
  msgpack_unpacked_destroy(&s->messages[0].decoded);
  msgpack_unpacked_destroy(&s->messages[1].decoded);
  msgpack_sbuffer_destroy(&s->out);
  msgpack_sbuffer_destroy(&s->notes.packed);
  free(s);
  return status;
}
