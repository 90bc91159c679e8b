// The warp-exchange workload: the threads of a logical warp trade items through shared memory.
//
// In a tile, thread t starts with items 4t to 4t + 3, and writes what it ends with to those four places.
// Within a logical warp of W lanes, a lane's item i has place 4 * lane + i when blocked,
// and W * i + lane when striped.
#include "check.h"
#include "portable_unit.h"

constexpr u32 ITEMS = 4;
// A block makes two exchanges. With one, a device cannot start blocks as fast as its memory takes their output.
constexpr u32 TILES = 2;

enum class Exchange { StripedToBlocked, BlockedToStriped, ScatterToStriped };

// Items are distinct, as the factor is odd.
constexpr u32 ITEM_FACTOR = 0x9e3779b1;
DEVICE u32 item(u32 index, u32 key) { return (index + key) * ITEM_FACTOR; }

// Each logical warp scatters by a permutation of its own, modulo its number of items.
struct Scatter {
    u32 factor, offset;
    DEVICE Scatter(u32 first_item, u32 key) : factor(mix(first_item ^ key) | 1), offset(factor >> 16) {}
    DEVICE u32 rank(u32 place) const { return place * factor + offset; }
    // Two steps of Newton's method invert the factor to 12 bits.
    DEVICE u32 place(u32 rank) const {
        const u32 rough = factor * (2 - factor * factor);
        return (rank - offset) * rough * (2 - factor * rough);
    }
};

// A spare word after every 32 keeps lanes that are four words apart in different banks.
DEVICE constexpr u32 padded(u32 word) { return word + word / 32; }

template <Exchange KIND, u32 THREADS, u32 WARP> DEVICE void exchange(u32* out, u32 key) {
    constexpr u32 TILE = THREADS * ITEMS;
    SHARED(u32, tiles, padded(TILES * TILE));
    const u32 lane = thread_idx() % WARP, warp = (thread_idx() - lane) * ITEMS, block = block_idx() * TILES * TILE;
    auto blocked = [=](u32 i) { return lane * ITEMS + i; };
    auto striped = [=](u32 i) { return WARP * i + lane; };
    UNROLL for (u32 t = 0; t < TILES; t++) {
        const u32 base = t * TILE + warp;
        const Scatter scatter(block + base, key);
        UNROLL for (u32 i = 0; i < ITEMS; i++) {
            const u32 to = KIND == Exchange::StripedToBlocked   ? striped(i)
                           : KIND == Exchange::BlockedToStriped ? blocked(i)
                                                                : scatter.rank(blocked(i)) % (WARP * ITEMS);
            tiles[padded(base + to)] = item(block + base + blocked(i), key);
        }
    }
    sync_warp();
    UNROLL for (u32 t = 0; t < TILES; t++) {
        const u32 base = t * TILE + warp;
        u32x4 items;
        UNROLL for (u32 i = 0; i < ITEMS; i++)
            items[i] = tiles[padded(base + (KIND == Exchange::StripedToBlocked ? blocked(i) : striped(i)))];
        *(u32x4*)(out + block + base + blocked(0)) = items;
    }
}

// The check works backwards from each place to the item that belongs there, with no shared memory.
// `shift` is the logarithm of the logical warp's size.
template <Exchange KIND> DEVICE u32x4 exchanged(u32 at, u32 key, u32 shift) {
    const u32 mask = (ITEMS << shift) - 1, first = at & ~mask, lane = (at & mask) / ITEMS;
    const Scatter scatter(first, key);
    // An item is worked out from other operands than in the exchange, so that both cannot go wrong in the same way.
    u32 first_item = item(first, key);
    keep(first_item);
    u32x4 items;
    UNROLL for (u32 i = 0; i < ITEMS; i++) {
        const u32 blocked = lane * ITEMS + i, striped = (i << shift) + lane;
        const u32 from = KIND == Exchange::StripedToBlocked   ? blocked * ITEMS + (blocked >> shift)
                         : KIND == Exchange::BlockedToStriped ? striped
                                                              : scatter.place(striped);
        items[i] = first_item + (from & mask) * ITEM_FACTOR;
    }
    return items;
}

#define SHAPE(name, kind, threads, warp) \
    KERNEL(name##_##threads##_##warp, threads, u32* out, u64 key) { exchange<Exchange::kind, threads, warp>(out, key); }
#define EXCHANGE(name, kind)                                                                                \
    SHAPE(name, kind, 128, 16)                                                                              \
    SHAPE(name, kind, 128, 32)                                                                              \
    SHAPE(name, kind, 256, 32)                                                                              \
    SHAPE(name, kind, 128, 64)                                                                              \
    SHAPE(name, kind, 256, 64)                                                                              \
    KERNEL(check_##name, CHECK_THREADS, CHECK_PARAMETERS, u64 key, u64 shift) {                             \
        check_words(CHECK_ARGUMENTS, 0, [=](u32 at) { return exchanged<Exchange::kind>(at, key, shift); }); \
    }

EXCHANGE(striped_to_blocked, StripedToBlocked)
EXCHANGE(blocked_to_striped, BlockedToStriped)
EXCHANGE(scatter_to_striped, ScatterToStriped)
