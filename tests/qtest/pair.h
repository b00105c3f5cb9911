/*
 * rdma-ro qtests: two linked adapters, one writing to the other's buffer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef RDMA_RO_TEST_PAIR_H
#define RDMA_RO_TEST_PAIR_H

#include "verbs.h"

#define MESSAGE_SIZE (4 * PATH_MTU)

/* Every write lands within this many hold times (docs/ordering.md, rule 10). */
#define LONGEST_HOLD 10

/* Far more than any message can take. */
#define MAX_TICKS 1000

typedef struct Pair {
    Machine machine;
    Adapter sender;
    Adapter receiver;
    QueuePair sender_qp;
    QueuePair receiver_qp;

    uint8_t *message;
    uint64_t source;
    uint32_t source_key;
    uint64_t target;
    uint32_t relaxed_key; /* both keys cover the target buffer */
    uint32_t strict_key;

    int64_t hold_ns;
    uint64_t writes; /* how many WRITEs the receiver should have seen */
} Pair;

/* What a CPU would see of the message. */
typedef struct View {
    size_t landed;
    size_t head; /* the bytes that have landed before the first gap */
    size_t tail; /* the bytes that have landed after the last gap */
} View;

Pair *pair_new(const char *properties);
void pair_free(Pair *p);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pair, pair_free)

/* Advances the clock by a small part of the hold time. */
void pair_tick(Pair *p);
void pair_wait_holds(Pair *p, int holds);

/* Advances the virtual clock, one tick at a time, until @condition holds. */
#define TICK_UNTIL(p, condition) \
    do { \
        for (int ticks = 0; !(condition); ticks++) { \
            g_assert_cmpint(ticks, <, MAX_TICKS); \
            pair_tick(p); \
        } \
    } while (0)

/* Lets all that is held land, and then empties the target. */
void pair_clear(Pair *p);
/* Ticks until the receiver has the first packet of the next WRITE. */
void pair_await_write(Pair *p);
/* Writes a part of the message, and awaits it. */
void pair_write(Pair *p, uint32_t key, size_t offset, size_t size);
/* Clears the target and writes the message, again until a part is held. */
void pair_hold(Pair *p);

View pair_view(Pair *p);

#define assert_held(p) g_assert_cmpuint(pair_view(p).landed, <, MESSAGE_SIZE)
#define assert_landed(p) g_assert_cmpuint(pair_view(p).landed, ==, MESSAGE_SIZE)

/*
 * A loop condition. The seed decides which messages are late and how, so a test
 * runs for several rounds, and then until it has @seen the case that it is
 * about. The test fails if that case never occurs.
 */
bool another_round(int round, bool seen);

#endif
