package avrocodec

// RecordSize returns the length of the record that starts b. It is negative if that is malformed or cut short.
func (c *Codec) RecordSize(b []byte) int {
	if end := skip(c.fields, b, 0); end <= len(b) {
		return end
	}
	return bad
}
