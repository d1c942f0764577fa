package expr

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/columns"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
)

// The model holds a value as nil, a string, a *big.Rat or a map from steps to
// values, and a truth as 0 (FALSE), 1 (NULL) or 2 (TRUE).
type model struct {
	where string
	eval  func(row int) int
}

// modelFloat puts the infinities and NaN beyond every double.
func modelFloat(value float64) *big.Rat {
	stand, special := map[string]string{"NaN": "1e501", "+Inf": "1e500", "-Inf": "-1e500"}[fmt.Sprint(value)]
	if special {
		exact, _ := new(big.Rat).SetString(stand)
		return exact
	}
	return new(big.Rat).SetFloat64(value)
}

func modelValue(values arrow.Array, t schema.Type, row int) any {
	if values.IsNull(row) {
		return nil
	}
	perSecond := map[schema.Unit]int64{schema.Micros: 1e6, schema.Millis: 1e3}[t.Unit]
	switch values := values.(type) {
	case *array.Boolean:
		return values.ValueStr(row)
	case *array.Int32, *array.Int64:
		exact, _ := new(big.Rat).SetString(values.ValueStr(row))
		return exact
	case *array.Float32:
		return modelFloat(float64(values.Value(row)))
	case *array.Float64:
		return modelFloat(values.Value(row))
	case *array.Decimal128:
		return new(big.Rat).SetFrac(values.Value(row).BigInt(), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil))
	case *array.Date32:
		return big.NewRat(int64(values.Value(row))*86400, 1)
	case *array.Timestamp:
		return big.NewRat(int64(values.Value(row)), perSecond)
	case *array.Time32:
		return big.NewRat(int64(values.Value(row)), perSecond)
	case *array.Time64:
		return big.NewRat(int64(values.Value(row)), perSecond)
	case *array.String:
		return values.Value(row)
	case interface{ Value(int) []byte }:
		return string(values.Value(row))
	}
	parts := map[string]any{}
	switch values := values.(type) {
	case *array.Struct:
		for i, f := range t.Fields {
			parts["."+f.Name] = modelValue(values.Field(i), f.Type, row)
		}
	case *array.Map:
		for at, end := values.ValueOffsets(row); at < end; at++ {
			parts["["+quoted(values.Keys().ValueStr(int(at)))+"]"] = modelValue(values.Items(), t.Elem.Type, int(at))
		}
	case *array.List:
		start, end := values.ValueOffsets(row)
		for i := range int(end - start) {
			parts[fmt.Sprintf("[%d]", i)] = modelValue(values.ListValues(), t.Elem.Type, int(start)+i)
		}
	}
	return parts
}

func quoted(value string) string { return "'" + strings.ReplaceAll(value, "'", "''") + "'" }

func modelOrder(a, b any) int {
	if number, ok := a.(*big.Rat); ok {
		return number.Cmp(b.(*big.Rat))
	}
	return strings.Compare(a.(string), b.(string))
}

func modelTruth(holds bool) int { return map[bool]int{false: 0, true: 2}[holds] }

func modelCompare(a any, operator string, b any) int {
	if a == nil || b == nil {
		return 1
	}
	symbol := map[int]string{-1: "<", 0: "=", 1: ">"}[modelOrder(a, b)]
	return modelTruth(strings.Contains(operator, symbol))
}

// term is an operand and its value in each row.
type term struct {
	source string
	t      schema.Type
	values []any
}

type generator struct {
	*rand.Rand
	schema *schema.Schema
	batch  arrow.RecordBatch
}

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

// path walks at random from a column towards a scalar.
func (g generator) path() term {
	c := g.IntN(len(g.schema.Fields))
	found := term{source: g.schema.Fields[c].Name, t: g.schema.Fields[c].Type}
	for row := range int(g.batch.NumRows()) {
		found.values = append(found.values, modelValue(g.batch.Column(c), found.t, row))
	}
	for !found.t.Scalar() && g.IntN(8) > 0 {
		var step string
		if found.t.Kind == schema.Struct {
			f := pick(g, found.t.Fields...)
			step, found.t = "."+f.Name, f.Type
		} else {
			steps := []string{map[schema.Kind]string{schema.Array: "[1]", schema.Map: "['k']"}[found.t.Kind]}
			parts, _ := pick(g, found.values...).(map[string]any)
			for name := range parts {
				steps = append(steps, name)
			}
			slices.Sort(steps)
			step, found.t = pick(g, steps...), found.t.Elem.Type
		}
		found.source += step
		for row, value := range found.values {
			parts, _ := value.(map[string]any)
			found.values[row] = parts[step]
		}
	}
	return found
}

func exactKind(t schema.Type) bool {
	return t.Kind == schema.Int || t.Kind == schema.Long || t.Kind == schema.Decimal
}

func floatKind(t schema.Type) bool { return t.Kind == schema.Float || t.Kind == schema.Double }

// partner gives another path that subject can be compared with exactly, or a literal.
func (g generator) partner(subject term) term {
	other := g.path()
	numbers := (exactKind(subject.t) || floatKind(subject.t)) && (exactKind(other.t) || floatKind(other.t))
	rounds := (subject.t.Kind == schema.Decimal || other.t.Kind == schema.Decimal) && exactKind(subject.t) != exactKind(other.t)
	if g.IntN(2) == 0 && (subject.t.Kind == other.t.Kind || numbers && !rounds) {
		return other
	}
	source, value := g.literal(subject.t, pick(g, subject.values...))
	return term{source: source, values: slices.Repeat([]any{value}, len(subject.values))}
}

// literal spells a value that is near, or the same as, one in the rows.
func (g generator) literal(t schema.Type, near any) (string, any) {
	switch near := near.(type) {
	case string:
		if t.Kind == schema.Bytes || t.Kind == schema.Fixed {
			return quoted(base64Text(near)), near
		}
		if t.Kind != schema.Boolean {
			near += pick(g, "", "", "a")
		}
		return quoted(near), near
	case *big.Rat:
		if floatKind(t) {
			value, _ := near.Float64()
			if near.Cmp(modelFloat(math.NaN())) == 0 {
				value = math.NaN()
			}
			return quoted(string(text.AppendFloat(nil, value, map[schema.Kind]int{schema.Float: 32, schema.Double: 64}[t.Kind]))), near
		}
		nudges := []string{"0", "0", "1", "-1", "1e-6", "-1e-6"}
		if exactKind(t) {
			nudges = append(nudges, "1e-45", "-1e-45", "1e19", "-1e60")
		}
		value, _ := new(big.Rat).SetString(pick(g, nudges...))
		if exactKind(t) {
			return value.Add(value, near).FloatString(50), value
		}
		layout := "'2006-01-02 15:04:05.999999'"
		if t.Kind == schema.Time {
			layout, value = "'15:04:05.999999'", new(big.Rat)
		}
		micros := new(big.Rat).Mul(value.Add(value, near), big.NewRat(1e6, 1)).Num().Int64()
		if moment := time.UnixMicro(micros).UTC(); moment.Year() >= 1 && moment.Year() <= 9999 {
			return moment.Format(layout), value
		}
	}
	return "NULL", nil
}

func base64Text(content string) string { return base64.StdEncoding.EncodeToString([]byte(content)) }

func (g generator) predicate() model {
	a := g.path()
	form := g.IntN(7)
	if !a.t.Scalar() || form == 0 {
		return model{a.source + " IS NULL", func(row int) int { return modelTruth(a.values[row] == nil) }}
	}
	b, c := g.partner(a), g.partner(a)
	switch {
	case form == 1:
		return model{fmt.Sprintf("%s IN (%s, %s)", a.source, b.source, c.source), func(row int) int {
			return max(modelCompare(a.values[row], "=", b.values[row]), modelCompare(a.values[row], "=", c.values[row]))
		}}
	case form == 2:
		return model{fmt.Sprintf("%s BETWEEN %s AND %s", a.source, b.source, c.source), func(row int) int {
			return min(modelCompare(a.values[row], ">=", b.values[row]), modelCompare(a.values[row], "<=", c.values[row]))
		}}
	case form == 3 && a.t.Kind == schema.String:
		near, _ := pick(g, a.values...).(string)
		source, expression := g.pattern(near)
		return model{a.source + " LIKE " + quoted(source), func(row int) int {
			if a.values[row] == nil {
				return 1
			}
			return modelTruth(expression.MatchString(a.values[row].(string)))
		}}
	case form == 4:
		a, b = b, a
	}
	operator := pick(g, "=", "<>", "<", "<=", ">", ">=")
	return model{a.source + " " + operator + " " + b.source, func(row int) int {
		return modelCompare(a.values[row], operator, b.values[row])
	}}
}

// pattern puts wildcards into the start of a text.
func (g generator) pattern(near string) (string, *regexp.Regexp) {
	var source, expression string
	for i, char := range near {
		switch form := g.IntN(5); {
		case i > 20:
		case form == 0:
			source, expression = source+"%", expression+".*"
		case form == 1:
			source, expression = source+"_", expression+"."
		case strings.ContainsRune(`%_\`, char):
			source += `\`
			fallthrough
		default:
			source, expression = source+string(char), expression+regexp.QuoteMeta(string(char))
		}
	}
	return source, regexp.MustCompile("(?s)^" + expression + "$")
}

func (g generator) condition(depth int) model {
	if depth == 0 {
		return g.predicate()
	}
	a, b := g.condition(g.IntN(depth)), g.condition(g.IntN(depth))
	return pick(g,
		model{"NOT (" + a.where + ")", func(row int) int { return 2 - a.eval(row) }},
		model{"(" + a.where + " OR " + b.where + ")", func(row int) int { return max(a.eval(row), b.eval(row)) }},
		model{a.where + " AND " + b.where, func(row int) int { return min(a.eval(row), b.eval(row)) }})
}

// stats describes the rows from start to end, truly but perhaps not fully.
func (g generator) stats(t *testing.T, start, end int, full bool) map[string]Stats {
	known := map[string]Stats{}
	for c, f := range g.schema.Fields {
		values, stats := g.batch.Column(c), Stats{Rows: int64(end - start)}
		var rows []int
		for row := start; row < end; row++ {
			if values.IsValid(row) {
				rows = append(rows, row)
			}
		}
		if stats.Nulls = stats.Rows - int64(len(rows)); !full && g.IntN(4) == 0 {
			stats.Nulls = -1
		}
		if f.Type.Scalar() && len(rows) > 0 && (full || g.IntN(4) > 0) {
			slices.SortFunc(rows, func(a, b int) int { return modelOrder(modelValue(values, f.Type, a), modelValue(values, f.Type, b)) })
			var ends columns.Selection
			ends.Add(0, rows[0])
			ends.Add(0, rows[len(rows)-1])
			var err error
			if stats.MinMax, err = columns.Gather([]arrow.Array{values}, ends); err != nil {
				t.Fatal(err)
			}
		}
		known[f.Name] = stats
	}
	return known
}

func (g generator) checkPruning(t *testing.T, m model) {
	f, _ := Compile(m.where, nil, g.schema)
	start := g.IntN(int(g.batch.NumRows()))
	end := min(start+1+g.IntN(4), int(g.batch.NumRows()))
	known := g.stats(t, start, end, false)
	for row := start; row < end; row++ {
		if m.eval(row) == 2 && !f.MayMatch(func(name string) Stats { return known[name] }) {
			t.Fatalf("%s: pruned row %d with %v", m.where, row, known)
		}
	}
	if slices.ContainsFunc(g.schema.Select(f.Columns()...).Fields, func(f schema.Field) bool { return !f.Type.Scalar() }) {
		return
	}
	known = g.stats(t, start, start+1, true)
	if f.MayMatch(func(name string) Stats { return known[name] }) != (m.eval(start) == 2) {
		t.Fatalf("%s: not exact for row %d alone, with %v", m.where, start, known)
	}
}

func TestAgainstModel(t *testing.T) {
	seen := map[rune]int{}
	for seed := range uint64(300) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		g.schema = testrows.Schema(g.Rand, testrows.Options{Without: []schema.Kind{schema.Variant, schema.Vector}})
		g.batch = testrows.Batch(g.Rand, g.schema, 1+g.IntN(40))
		for range 20 {
			m := g.condition(g.IntN(3))
			for row, got := range truthTable(t, m.where, nil, g.schema, g.batch) {
				if want := rune("F.T"[m.eval(row)]); got != want {
					t.Fatalf("seed %d: %s is %c, not %c, for %s", seed, m.where, got, want, testrows.Rows(g.batch)[row])
				}
				seen[got]++
			}
			g.checkPruning(t, m)
		}
	}
	if min(seen['T'], seen['F'], seen['.']) < 10_000 {
		t.Errorf("the filters are lopsided: %v", seen)
	}
}

func TestProjectAgainstModel(t *testing.T) {
	for seed := range uint64(500) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		g.schema = testrows.Schema(g.Rand, testrows.Options{Without: []schema.Kind{schema.Variant, schema.Vector}})
		g.batch = testrows.Batch(g.Rand, g.schema, 1+g.IntN(20))
		want := g.path()
		p, err := Project([]string{want.source}, g.schema)
		if err != nil {
			t.Fatal(err)
		}
		projected, err := p.Apply(g.batch)
		if err != nil {
			t.Fatal(err)
		}
		for row, value := range want.values {
			if got := modelValue(projected.Column(0), want.t, row); fmt.Sprint(got) != fmt.Sprint(value) {
				t.Fatalf("seed %d: %s in row %d is %v, not %v", seed, want.source, row, got, value)
			}
		}
	}
}

func TestLikeAgainstRegexp(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(2, 2))}
	word := func() (letters string) {
		for range g.IntN(7) {
			letters += pick(g, "a", "a", "é", "%")
		}
		return letters
	}
	for range 2000 {
		source, expression := g.pattern(word())
		parsed, err := parsePattern(source, `\`)
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			if subject := word(); parsed.matches(subject) != expression.MatchString(subject) {
				t.Fatalf("%q LIKE %q should be %v", subject, source, expression.MatchString(subject))
			}
		}
	}
}
