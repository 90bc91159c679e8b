// The gemm workload's own kernels, which make the operands of the library's product and check its result.
// They use integer instructions alone, so they share no arithmetic with the library's kernels.
//
// An operand's rows are copies of PATTERNS random rows of whole numbers, in a seeded order. Every element of the
// product is then one of PATTERNS * PATTERNS sums, which are cheap to work out exactly.
#include "portable.h"

constexpr u32 THREADS = 256, PATTERNS = 64;

// This and the next function are in gemm/operand.go too. Each run of PATTERNS rows holds every pattern once.
DEVICE u32 rotation(u32 key, u32 run) { return mix(~key + run); }

// Returns a whole number whose magnitude has at most so many bits.
DEVICE i32 element(u32 key, u32 bits, u32 pattern, u32 place) {
    const u32 most = (1u << bits) - 1;
    return i32(u64(mix(key ^ (place * PATTERNS + pattern) * 0x9e3779b1u)) * (2 * most + 1) >> 32) - i32(most);
}

// How a whole number is stored. A precision of 0 means an integer. For a float, 1 gets the exponent field `unit`.
struct Encoding {
    u32 width, precision, unit;

    // Returns the nearest value as a signed count of steps from zero, so that order is kept. Ties go to even.
    DEVICE i64 steps(i64 n) const {
        if (precision == 0 || n == 0) return n;
        const u64 magnitude = n < 0 ? -n : n;
        const u32 length = 64 - __builtin_clzll(magnitude);
        u64 mantissa;
        if (length <= precision) {
            mantissa = magnitude << (precision - length);
        } else {
            const u32 dropped = length - precision;
            mantissa = (magnitude + (1ull << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
        }
        // The mantissa's leading bit adds one to the exponent, and a carry from rounding adds another.
        const i64 count = (u64(unit + length - 2) << (precision - 1)) + mantissa;
        return n < 0 ? -count : count;
    }

    DEVICE u64 word(i64 n) const {
        const i64 count = steps(n);
        if (precision == 0) return u64(count) & ~0ull >> (64 - width);
        return count < 0 ? -count | 1ull << (width - 1) : count;
    }
};

// A thread makes 16 bytes of a pattern, and writes them to every row that is a copy of it.
KERNEL(gemm_fill, THREADS, u32x4* matrix, u64 size, u64 key, u64 bits, u64 width, u64 precision, u64 unit) {
    const Encoding encoding = {u32(width), u32(precision), u32(unit)};
    const u32 row_vectors = size * width / 128;
    const u32 pattern = u32(global_idx()) / row_vectors;
    const u32 vector = u32(global_idx()) % row_vectors;
    if (pattern >= PATTERNS) return;
    u32x4 content;
    UNROLL for (u32 w = 0; w < 4; w++) {
        // Elements of 6 and 64 bits straddle words.
        const u32 first_bit = vector * 128 + w * 32;
        u32 packed = 0;
        NEVER_UNROLL for (u32 place = first_bit / encoding.width; place * encoding.width < first_bit + 32; place++) {
            const u64 word = encoding.word(element(key, bits, pattern, place));
            const i32 shift = place * encoding.width - first_bit;
            packed |= shift < 0 ? word >> -shift : word << shift;
        }
        content[w] = packed;
    }
    for (u32 run = 0; run < u32(size) / PATTERNS; run++) {
        const u32 row = run * PATTERNS + (pattern - rotation(key, run)) % PATTERNS;
        matrix[u64(row) * row_vectors + vector] = content;
    }
}

// What the product may hold, for each pattern of B and then of A.
struct Reference {
    // The right words, packed in the result's own width.
    u64 words[PATTERNS * PATTERNS];
    // The range that passes, in steps from zero. It is one value wherever the hardware is exact.
    i64 low[PATTERNS * PATTERNS], high[PATTERNS * PATTERNS];
};

constexpr u32 TILE = 4;

// A block works out TILE * TILE of the sums. It starts from the keys, and never reads what the library reads.
KERNEL(gemm_reference, THREADS, Reference* reference, u64 size, u64 key_a, u64 bits_a, u64 key_b, u64 bits_b, u64 slack,
       u64 width, u64 precision, u64 unit) {
    SHARED(i64, parts, THREADS * TILE * TILE);
    const u32 first_a = block_idx() % (PATTERNS / TILE) * TILE;
    const u32 first_b = block_idx() / (PATTERNS / TILE) * TILE;
    i64 sums[TILE * TILE] = {};
    for (u32 place = thread_idx(); place < u32(size); place += THREADS) {
        i32 a[TILE], b[TILE];
        UNROLL for (u32 i = 0; i < TILE; i++) {
            a[i] = element(key_a, bits_a, first_a + i, place);
            b[i] = element(key_b, bits_b, first_b + i, place);
        }
        UNROLL for (u32 i = 0; i < TILE * TILE; i++) sums[i] += i64(a[i % TILE]) * b[i / TILE];
    }
    UNROLL for (u32 i = 0; i < TILE * TILE; i++) parts[thread_idx() * TILE * TILE + i] = sums[i];
    sync_threads();
    if (thread_idx() >= TILE * TILE) return;

    i64 sum = 0;
    for (u32 thread = 0; thread < THREADS; thread++) sum += parts[thread * TILE * TILE + thread_idx()];
    const Encoding encoding = {u32(width), u32(precision), u32(unit)};
    const u32 entry = (first_b + thread_idx() / TILE) * PATTERNS + first_a + thread_idx() % TILE;
    const u64 word = encoding.word(sum);
    const u32 bytes = width / 8;
    for (u32 i = 0; i < bytes; i++) ((u8*)reference->words)[entry * bytes + i] = word >> 8 * i;
    reference->low[entry] = encoding.steps(sum - i64(slack));
    reference->high[entry] = encoding.steps(sum + i64(slack));
}

constexpr u32 PROBES = 4, MOST_LISTED = 12;

// What the check of one product leaves. It starts zeroed, and is record in gemm/judge.go.
struct Record {
    // What the library wrote at the places that were then made wrong on purpose.
    u64 probed[PROBES];
    struct {
        u64 index, word, again;
    } list[MOST_LISTED];
    u64 listed, wrong, checked;
};

// Flips a bit of PROBES elements, which the check then has to find. A probe is the number of that bit in the product.
KERNEL(gemm_probe, PROBES, Record* record, u8* product, u64 width, u64 probe0, u64 probe1, u64 probe2, u64 probe3) {
    const u32 me = thread_idx();
    const u64 bit = me == 0 ? probe0 : me == 1 ? probe1 : me == 2 ? probe2 : probe3;
    const u8* bytes = product + (bit & -width) / 8;
    u64 word = 0;
    for (u32 i = 0; i < width / 8; i++) word |= u64(bytes[i]) << 8 * i;
    record->probed[me] = word;
    product[bit / 8] ^= 1 << bit % 8;
}

// A thread checks 16 bytes of each of PATTERNS columns.
template <class Word>
DEVICE void check(Record* record, const Word* product, const Reference* reference, u32 size, u32 key_a, u32 key_b,
                  bool floats) {
    constexpr u32 WORDS = 16 / sizeof(Word), AT_ONCE = 4;
    struct alignas(16) Words {
        Word of[WORDS];
    };
    SHARED(u32, checked_by_block, 1);
    if (thread_idx() == 0) *checked_by_block = 0;
    sync_threads();

    const u32 first_row = u32(global_idx()) % (size / WORDS) * WORDS;
    const u32 run = u32(global_idx()) / (size / WORDS);
    const u32 first_pattern = first_row + rotation(key_a, first_row / PATTERNS);
    const u32 turn = rotation(key_b, run);
    const auto entry = [=](u32 column, u32 w) {
        return (column + turn) % PATTERNS * PATTERNS + (first_pattern + w) % PATTERNS;
    };
    const auto index = [=](u32 column) { return u64(run * PATTERNS + column) * size + first_row; };
    u32 checked = 0, wrong = 0;
    // This is for words that are not the very bits that were expected. It also lets -0 pass for 0.
    const auto look_closely = [&](u32 column, u32 w, Word word) {
        constexpr Word SIGN = Word(1) << (8 * sizeof(Word) - 1);
        const i64 magnitude = word & Word(~SIGN);
        const i64 steps = !(word & SIGN) ? magnitude : floats ? -magnitude : magnitude - i64(SIGN);
        if (steps >= reference->low[entry(column, w)] && steps <= reference->high[entry(column, w)]) return;
        if (wrong++ > PROBES) return;
        const u64 slot = atomic_add(&record->listed, 1);
        if (slot >= MOST_LISTED) return;
        record->list[slot] = {index(column) + w, word, ((const volatile Word*)product)[index(column) + w]};
    };
    const u32 columns = run < size / PATTERNS ? PATTERNS : 0;
    NEVER_UNROLL for (u32 column = 0; column < columns; column += AT_ONCE) {
        Words got[AT_ONCE];
        UNROLL for (u32 c = 0; c < AT_ONCE; c++) got[c] = bit_cast<Words>(*(const u32x4*)(product + index(column + c)));
        Word differences = 0;
        UNROLL for (u32 c = 0; c < AT_ONCE; c++)
            UNROLL for (u32 w = 0; w < WORDS; w++) {
                differences |= got[c].of[w] ^ ((const Word*)reference->words)[entry(column + c, w)];
                checked++;
            }
        if (__builtin_expect(differences == 0, 1)) continue;
        NEVER_UNROLL for (u32 i = 0; i < AT_ONCE * WORDS; i++) {
            Word word = 0;  // Indexing by a variable would put the words in local memory.
            UNROLL for (u32 j = 0; j < AT_ONCE * WORDS; j++) word |= got[j / WORDS].of[j % WORDS] & -Word(i == j);
            look_closely(column + i / WORDS, i % WORDS, word);
        }
    }
    if (wrong) atomic_add(&record->wrong, wrong);
    atomic_add(checked_by_block, checked);
    sync_threads();
    if (thread_idx() == 0) atomic_add(&record->checked, *checked_by_block);
}

#define CHECK_KERNEL(name, Word)                                                                                \
    KERNEL(name, THREADS, Record* record, const Word* product, const Reference* reference, u64 size, u64 key_a, \
           u64 key_b, u64 floats) {                                                                             \
        check(record, product, reference, size, key_a, key_b, floats);                                          \
    }

CHECK_KERNEL(gemm_check_16, u16)
CHECK_KERNEL(gemm_check_32, u32)
CHECK_KERNEL(gemm_check_64, u64)
