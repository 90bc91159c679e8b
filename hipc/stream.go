package hipc

// StreamCallback is like [Thread.HostFunc], through the older call, which cannot be captured.
func (t *Thread) StreamCallback(task Ptr, s Stream) {
	t.do(Call{Op: OpStreamCallback, Dst: task, Stream: s})
}

// WriteValue queues the write of a word of pinned or device memory.
func (t *Thread) WriteValue(word Ptr, value uint32, s Stream) {
	t.do(Call{Op: OpWriteValue, Dst: word, Value: value, Stream: s})
}

// WaitValue holds up a stream until a word is at least a value. It has no deadline, so the caller has to be able to
// write the word itself.
func (t *Thread) WaitValue(word Ptr, value uint32, s Stream) {
	t.do(Call{Op: OpWaitValue, Dst: word, Value: value, Stream: s})
}

// Copy2D copies rows of width bytes in stream order.
func (t *Thread) Copy2D(dst, src Ptr, width uint64, rows Rows, kind CopyKind, s Stream) {
	t.do(Call{Op: OpCopy2D, Dst: dst, Src: src, Bytes: width, Rows: rows, Kind: kind, Stream: s})
}

// CopyBatch is like [Thread.Copy2D], with each row as one copy of a batch. The null stream cannot take it.
func (t *Thread) CopyBatch(dst, src Ptr, width uint64, rows Rows, kind CopyKind, s Stream) {
	t.do(Call{Op: OpCopyBatch, Dst: dst, Src: src, Bytes: width, Rows: rows, Kind: kind, Stream: s})
}
