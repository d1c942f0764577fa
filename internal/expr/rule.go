package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// rule judges one value against literals.
type rule interface {
	judge(value cell) outlook
	// predict is for the values, other than null, from low to high.
	predict(low, high cell) outlook
}

// test applies a rule to a path.
type test struct {
	subject *path
	rule    rule
}

func (t test) evaluate(batch arrow.RecordBatch) (truth, error) {
	values, err := t.subject.reach(batch)
	if err != nil {
		return truth{}, err
	}
	if result, ok := t.evaluateInBulk(values); ok {
		return result, nil
	}
	result, read := newTruth(values.Len()), t.subject.cells(values)
	for row := range values.Len() {
		value := read(row)
		if value.class == damagedClass {
			return truth{}, t.subject.damaged(value.text)
		}
		result.set(row, t.rule.judge(value))
	}
	return result, nil
}

func (t test) predict(stats func(string) Stats) outlook {
	known := t.subject.summarize(stats)
	var result outlook
	switch {
	case !known.someValue:
	case known.single():
		result = t.rule.judge(known.low)
	case known.bounded:
		result = t.rule.predict(known.low, known.high)
	case t.asksNull():
		result = outlook{no: true}
	default:
		result = anything
	}
	if known.someNull {
		null := t.rule.judge(cell{})
		result = outlook{yes: result.yes || null.yes, no: result.no || null.no}
	}
	return result
}

func (t test) asksNull() bool {
	wanted, ok := t.rule.(isClass)
	return ok && class(wanted) == nullClass
}

// isClass is IS NULL or IS JSON NULL.
type isClass class

func (c isClass) judge(value cell) outlook { return certainly(value.class == class(c)) }

func (c isClass) predict(low, _ cell) outlook { return c.judge(low) }

// comparison holds for the values that stand to a literal in an accepted order.
type comparison struct {
	literal pivots
	accept  orders
}

// order returns how a value stands to the literal, or 0.
func (c *comparison) order(value cell) orders {
	if !value.class.ordered() || c.literal[value.class].side == 0 {
		return 0
	}
	literal := &c.literal[value.class]
	if sign := sortCells(value, literal.at); sign != 0 {
		return orderOf(sign)
	}
	return literal.side.mirrored()
}

func (c *comparison) judge(value cell) outlook { return c.accept.judge(c.order(value)) }

func (c *comparison) predict(low, high cell) outlook {
	side := c.literal[low.class].side
	if side == 0 {
		return outlook{}
	}
	possible := between(c.order(low), c.order(high))
	if side != equal {
		possible &^= equal
	}
	return c.accept.judge(possible)
}

// set is IN, with a list of literals.
type set [compoundClass]members

// members are the literals of a list as values of one class.
type members struct {
	sorted []cell
	// Each is in the one map with the smallest key that tells it apart.
	integers map[int64]struct{}
	texts    map[string]struct{}
	others   map[cell]struct{}
	// unknown means that some literal cannot be compared, which makes a miss NULL.
	unknown bool
}

func (s *set) add(literal *pivots) {
	for in, placed := range literal {
		switch placed.side {
		case 0:
			s[in].unknown = true
		case equal:
			s[in].sorted = append(s[in].sorted, placed.at)
		}
	}
}

// index must follow the last add.
func (s *set) index() {
	for in := range s {
		m := &s[in]
		slices.SortFunc(m.sorted, sortCells)
		m.integers, m.texts, m.others = map[int64]struct{}{}, map[string]struct{}{}, map[cell]struct{}{}
		for _, value := range m.sorted {
			switch {
			case value.text != "":
				m.texts[value.text] = struct{}{}
			case value.rest == [3]uint64{}:
				m.integers[value.n] = struct{}{}
			default:
				m.others[value] = struct{}{}
			}
		}
	}
}

func (s *set) judge(value cell) outlook {
	if !value.class.ordered() {
		return outlook{}
	}
	m := &s[value.class]
	var found bool
	switch {
	case value.text != "":
		_, found = m.texts[value.text]
	case value.rest == [3]uint64{}:
		_, found = m.integers[value.n]
	default:
		_, found = m.others[value]
	}
	return outlook{yes: found, no: !found && !m.unknown}
}

func (s *set) predict(low, high cell) outlook {
	m := &s[low.class]
	first, _ := slices.BinarySearchFunc(m.sorted, low, sortCells)
	return outlook{yes: first < len(m.sorted) && sortCells(m.sorted[first], high) <= 0, no: !m.unknown}
}

// pairing compares two paths.
type pairing struct {
	left, right *path
	accept      orders
}

func (p pairing) evaluate(batch arrow.RecordBatch) (truth, error) {
	left, err := p.left.reach(batch)
	if err != nil {
		return truth{}, err
	}
	right, err := p.right.reach(batch)
	if err != nil {
		return truth{}, err
	}
	result, readLeft, readRight := newTruth(left.Len()), p.left.cells(left), p.right.cells(right)
	for row := range left.Len() {
		switch a, b := readLeft(row), readRight(row); {
		case a.class == damagedClass:
			return truth{}, p.left.damaged(a.text)
		case b.class == damagedClass:
			return truth{}, p.right.damaged(b.text)
		default:
			result.set(row, p.accept.judge(a.compare(b)))
		}
	}
	return result, nil
}

func (p pairing) predict(stats func(string) Stats) outlook {
	a, b := p.left.summarize(stats), p.right.summarize(stats)
	switch {
	case !a.someValue || !b.someValue:
		return outlook{}
	case a.bounded && b.bounded:
		return p.accept.judge(between(a.low.compare(b.high), a.high.compare(b.low)))
	default:
		return anything
	}
}
