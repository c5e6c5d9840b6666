




def halved(values):
    return values // 2



def shrink(ids, out, n, BLOCK: tl.constexpr, KIND: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = halved(tl.load(ids + offsets, mask=offsets < n)) % 7
    tl.store(out + offsets, values.to(KIND), mask=offsets < n)
