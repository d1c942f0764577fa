package values

// Pending gathers a column's values until they are worth a page.
type Pending struct {
	*Builder
	pageBytes int
}

// NewPending returns an empty page of values of the given width.
func NewPending(width, pageBytes int) Pending {
	return Pending{Builder: NewBuilder(width, nil), pageBytes: pageBytes}
}

// Admit says what to do with size more bytes, when the page holds extra bytes
// besides its values: whether to write the page first, and whether the newcomers
// are enough for a page of their own, which spares copying them.
func (p Pending) Admit(size, extra int) (flush, direct bool) {
	direct = size >= p.pageBytes/8
	return direct || p.Size()+extra+size > p.pageBytes, direct
}
