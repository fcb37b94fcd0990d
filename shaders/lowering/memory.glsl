// Bytes, through the word that contains them. Allocations begin and end on a word's boundary
// (`padded` in csrc/core/memory/memory.c), so that word lies in the same one.

layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint bits; };

#define CONTAINING(address) Word(uvec2(address.x & ~3u, address.y)).bits
#define SHIFT(address) ((address.x & 3u) * 8u)

uvec2 advance(const uvec2 address, const uvec2 steps, const uint stride) {
    return IAdd(address, IMul(steps, uvec2(stride, 0)));
}

uint load_word(const uvec2 address) { return Word(address).bits; }
void store_word(const uvec2 address, const uint value) { Word(address).bits = value; }

// These leave later bytes in the upper bits.
uint load_part(const uvec2 address) { return CONTAINING(address) >> SHIFT(address); }
uint load_coherent(const uvec2 address) {
    return atomicOr(CONTAINING(address), 0u) >> SHIFT(address);
}

// The other bytes belong to other invocations. Unlike a loop of exchanges, this never retries.
void store_part(const uvec2 address, const uint value, const uint mask) {
    atomicAnd(CONTAINING(address), ~(mask << SHIFT(address)));
    atomicOr(CONTAINING(address), value << SHIFT(address));
}
