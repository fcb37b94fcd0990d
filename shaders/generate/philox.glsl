// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits for each counter and key.
#pragma once

uvec4 kc_philox(uvec4 counter, uvec2 key) {
    [[unroll]] for (int i = 0; i < 10; i++) {
        uvec2 first = unpack32(uint64_t(counter.x) * 0xD2511F53ul);
        uvec2 second = unpack32(uint64_t(counter.z) * 0xCD9E8D57ul);
        uvec2 mixed = uvec2(second.y, first.y) ^ counter.yw ^ key;
        counter = uvec4(mixed.x, second.x, mixed.y, first.x);
        key += uvec2(0x9E3779B9u, 0xBB67AE85u);
    }
    return counter;
}
