/* The C interface to one emulated console. It has no includes, so that bindgen needs no system headers.
 * No exception leaves a function: one that fails returns null or 0, and ale_error says why. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct AleMachine AleMachine;

/** What playing some frames gave. */
typedef struct AlePlayed {
  /** As ALE gives it. */
  int reward;
  /** The score as the game keeps it, before and after. Its digits can run out. */
  int counter[2];
  unsigned frames;
  int game_over;
} AlePlayed;

/** The message of this thread's last failure. */
const char* ale_error(void);

/** Loads and resets the game with ALE's id `game`. The caller has checked the ROM's checksum. `seed` is below 2^31. */
AleMachine* ale_open(const char* game, const unsigned char* rom, unsigned size, int seed, float sticky, int fast);
void ale_close(AleMachine* machine);

/** Writes up to `room` of the game's modes, or of its difficulties, and returns how many it has: 0 on a failure. */
unsigned ale_variants(const char* game, int difficulties, unsigned* numbers, unsigned room);
/** Chooses one of those. A reset must follow. Saved states hold neither. */
void ale_set_mode(AleMachine* machine, unsigned mode);
void ale_set_difficulty(AleMachine* machine, unsigned difficulty);

/** Starts a new episode. */
int ale_reset(AleMachine* machine);
/** The frames of the last reset that ALE counts as the episode's. It has this meaning only straight after one. */
unsigned ale_frames_of_reset(const AleMachine* machine);
/** Plays `action`, which is below 18, for `frames` frames or until the game is over. */
int ale_play(AleMachine* machine, unsigned char action, unsigned frames, AlePlayed* played);
/** As ale_play, but it also stops on the frame at which the lives have fallen to a number above 0. */
int ale_play_life(AleMachine* machine, unsigned char action, unsigned frames, AlePlayed* played);
/** As ale_play, but it copies the resulting 128 bytes to `ram` and leaves the machine as it was. */
int ale_foresee(AleMachine* machine, unsigned char action, unsigned frames, AlePlayed* played, unsigned char* ram);

/** The console's 128 bytes. */
const unsigned char* ale_ram(const AleMachine* machine);
int ale_game_over(const AleMachine* machine);
int ale_lives(const AleMachine* machine);
/** Bit n is set if action n is in the game's minimal set. */
unsigned ale_minimal_actions(const AleMachine* machine);
/** Bit n is set unless the game takes action n for a no-op. */
unsigned ale_legal_actions(const AleMachine* machine);

/** The number of the screen's rows, each of 160 pixels. */
unsigned ale_height(const AleMachine* machine);
/** The screen after the last frame, as palette indices. */
const unsigned char* ale_screen(const AleMachine* machine);
/** The screen one frame earlier. It has this meaning only straight after ale_play. */
const unsigned char* ale_previous_screen(const AleMachine* machine);
/** 256 entries 0xRRGGBB. The grey level of index i is the low byte of entry i + 1. */
const unsigned* ale_palette(const AleMachine* machine);

/** Writes the 84 x 84 observation of the last screen, or of the last two, given 256 grey levels. It needs the fast
 * core, and returns 0 having done nothing if that is not in use. */
int ale_observe(const AleMachine* machine, const unsigned char* greys, int two_frames, unsigned char* observation);
/** Whether the fast core is in use. It needs AVX2. */
int ale_is_fast(const AleMachine* machine);
/** Whether the fast core had to interpret its last frame, since the system refused executable memory. */
int ale_lacks_executable_memory(const AleMachine* machine);
/** How often this thread's translated code has filled its memory, and was begun again. */
unsigned ale_translation_overflows(void);
/** How many calls the fast core has handed to the stock core. */
unsigned long long ale_fallbacks(const AleMachine* machine);
/** How many frames the fast core has played with ALE's video chip. */
unsigned long long ale_unusual_frames(const AleMachine* machine);

/** The size in bytes of this game's saved state. */
unsigned ale_state_size(const AleMachine* machine);
void ale_save(const AleMachine* machine, unsigned char* state);
/** Takes over what ale_save wrote for the same game, with either core and in any process. Any bytes of that size are
 * safe: if a value is out of its range, it fails and leaves the machine as it was. */
int ale_restore(AleMachine* machine, const unsigned char* state);
/** Starts another random stream for the sticky actions. The game's own randomness stays as it is. */
void ale_reseed_sticky_actions(AleMachine* machine, unsigned seed);

#ifdef __cplusplus
}
#endif
