package structs

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/parkalake/parka/internal/errs"
	"github.com/parkalake/parka/internal/testrows"
	"github.com/parkalake/parka/internal/text"
	"github.com/parkalake/parka/schema"
	"github.com/parkalake/parka/variant"
)

type (
	city  string
	stamp time.Time
	audit struct {
		UpdatedAt time.Time `parka:",ordering"`
		ID        int       // hidden by the outer ID
	}
	Extra struct{ Note, Source string }
	stop  struct {
		Name  string `parka:"name,key"`
		Waits []*int16
	}
	trip struct {
		ID string `parka:"id,key"`
		audit
		*Extra
		City      city `parka:"city,partition,key"`
		Seats     uint8
		Meters    uint64
		Fare      *float64
		Paid      bool
		Price     string    `parka:"price,decimal=12:2"`
		Day       time.Time `parka:"day,date"`
		Wall      stamp     `parka:"wall,local,millis"`
		Photo     []byte
		Hash      [2]byte
		Driver    sql.NullString
		Rating    sql.Null[float32]
		Stops     []stop
		Last      *stop
		Corners   [2]int32
		Tags      map[city][]string
		Embedding []float32 `parka:"embedding,vector=2"`
		Code      *[2]int8  `parka:"code,vector=2"`
		Details   variant.Value
		Raw       json.RawMessage `parka:"raw,variant"`
		Next      *stop           `parka:"next,variant"`
		Skipped   chan int        `parka:"-"`
		_         int
	}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSchema(t *testing.T) {
	c := must(For[trip]())
	const want = "id string, updated_at timestamp, note string, source string, city string, seats int, meters long, fare double, " +
		"paid boolean, price decimal(12,2), day date, wall local-timestamp-millis, photo bytes, hash fixed(2), driver string, " +
		"rating float, stops array<struct<name: string, waits: array<int>>>, last struct<name: string, waits: array<int>>, " +
		"corners array<int>, tags map<string, array<string>>, embedding VECTOR(2), code VECTOR(2, INT8), " +
		"details VARIANT, raw VARIANT, next VARIANT"
	if got := c.Schema.String(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := fmt.Sprint(c.Key, c.Ordering, c.Partition); got != "[id city] [updated_at] [city]" {
		t.Error(got)
	}
	if must(For[trip]()) != c {
		t.Error("the codec is not cached")
	}
}

func TestSnakeCase(t *testing.T) {
	for name, want := range map[string]string{
		"ID": "id", "UserID": "user_id", "HTTPStatus": "http_status", "TagIDs": "tag_ids", "URLsSeen": "urls_seen",
		"Line2": "line2", "S3Key": "s3_key", "Old_Name": "old_name", "DBUser": "db_user",
	} {
		if got := snakeCase(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func fullTrip() trip {
	moment := time.Date(2026, 1, 2, 0, 0, 1, 0, time.UTC)
	return trip{
		ID: "a", audit: audit{UpdatedAt: moment}, Extra: &Extra{Note: "n"}, City: "Oslo", Seats: 255, Meters: math.MaxInt64,
		Fare: new(1.5), Paid: true, Price: "-12.30", Day: moment.Add(-time.Second), Wall: stamp(moment), Photo: []byte{}, Hash: [2]byte{1, 2},
		Driver: sql.NullString{Valid: true}, Rating: sql.Null[float32]{V: 4.5, Valid: true},
		Stops: []stop{{"x", []*int16{nil, new(int16(7))}}, {"y", nil}}, Last: &stop{Waits: []*int16{}}, Corners: [2]int32{3, 4},
		Tags: map[city][]string{"b": nil, "a": {"t"}, "c": {}}, Embedding: []float32{0.5, 1}, Code: &[2]int8{-1, 1},
		Details: must(variant.ParseJSON([]byte("null"))), Raw: json.RawMessage(`{"a":[1.50]}`), Next: &stop{Name: "z"},
	}
}

func TestEncode(t *testing.T) {
	c := must(For[trip]())
	batch := must(c.EncodeColumns([]trip{fullTrip(), {}}, c.Schema.Names()[:22]))
	want := []string{
		`id="a" updated_at=1767312001000000 note="n" source="" city="Oslo" seats=255 meters=9223372036854775807 fare=1.5 paid=true ` +
			`price=-1230e-2 day=20455 wall=1767312001000 photo=0x hash=0x0102 driver="" rating=4.5 ` +
			`stops=[{name="x" waits=[null 7]} {name="y" waits=null}] last={name="" waits=[]} corners=[3 4] ` +
			`tags={"a":["t"] "b":null "c":[]} embedding=[0.5 1] code=[-1 1]`,
		`id="" updated_at=-62135596800000000 note=null source=null city="" seats=0 meters=0 fare=null paid=false ` +
			`price=null day=-719162 wall=-62135596800000 photo=null hash=0x0000 driver=null rating=null ` +
			`stops=null last=null corners=[0 0] tags=null embedding=null code=null`,
	}
	for row, got := range testrows.Rows(batch) {
		if got != want[row] {
			t.Errorf("got  %s\nwant %s", got, want[row])
		}
	}
}

func TestRoundTrip(t *testing.T) {
	c, rng := must(For[trip]()), rand.New(rand.NewPCG(1, 1))
	for range 200 {
		rows := make([]trip, rng.IntN(20))
		for i := range rows {
			rows[i] = fullTrip()
			for field, value := range reflect.ValueOf(&rows[i]).Elem().Fields() {
				if field.IsExported() && rng.IntN(3) == 0 {
					value.SetZero()
				}
			}
		}
		batch := must(c.Encode(rows))
		if !batch.Schema().Equal(c.Schema.Arrow()) {
			t.Fatal(batch.Schema())
		}
		for _, column := range batch.Columns() {
			if err := array.ValidateFull(column); err != nil {
				t.Fatal(err)
			}
		}
		start := rng.IntN(len(rows) + 1)
		end := start + rng.IntN(len(rows)-start+1)
		if got := must(c.Decode(batch.NewSlice(int64(start), int64(end)))); !reflect.DeepEqual(got, rows[start:end]) {
			t.Fatalf("got  %+v\nwant %+v", got, rows[start:end])
		}
	}
}

// Random batches have what Encode never makes: sliced children, and values under nulls.
func TestDecodeRandomBatches(t *testing.T) {
	type inner struct {
		A *int64
		B map[string][]*string
		C variant.Value
	}
	type row struct {
		One   *inner
		Many  []*inner
		Keyed map[string]*inner
		Near  []float64 `parka:",vector=3"`
	}
	c := must(For[row]())
	for seed := range uint64(100) {
		batch := testrows.Batch(rand.New(rand.NewPCG(seed, 0)), c.Schema, int(seed%17))
		rows := must(c.Decode(batch))
		// Encode sorts the keys of maps, so compare the words of each row in any order.
		words := func(batch arrow.RecordBatch) (all []string) {
			for _, line := range testrows.Rows(batch) {
				all = append(all, slices.Sorted(strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" {}[]", r) }))...)
			}
			return all
		}
		if again := must(c.Encode(rows)); !slices.Equal(words(again), words(batch)) {
			t.Fatalf("seed %d: got %q, want %q", seed, testrows.Rows(again), testrows.Rows(batch))
		}
	}
}

func TestTimesTruncate(t *testing.T) {
	type row struct {
		At    time.Time
		Ms    time.Time `parka:",millis"`
		Local time.Time `parka:",local"`
		Day   time.Time `parka:",date"`
	}
	moment := time.Date(1969, 12, 31, 23, 59, 59, 999_999_999, time.FixedZone("", -3600))
	before := moment.Add(-time.Hour)
	got := testrows.Rows(must(must(For[row]()).Encode([]row{{before, before, moment, moment}})))
	if got[0] != "at=-1 ms=-1 local=-1 day=-1" {
		t.Error(got)
	}
}

func TestBadValues(t *testing.T) {
	c := must(For[trip]())
	for want, spoil := range map[string]func(*trip){
		`"meters": 9223372036854775808 is too large`:  func(r *trip) { r.Meters++ },
		`"price": cannot store "1.234"`:               func(r *trip) { r.Price = "1.234" },
		`"embedding": the vector has 0 elements`:      func(r *trip) { r.Embedding = []float32{} },
		`"stops.name": "\xff" is not valid UTF-8`:     func(r *trip) { r.Stops[0].Name = "\xff" },
		`"tags": "\xff" is not valid UTF-8`:           func(r *trip) { r.Tags["\xff"] = nil },
		`"updated_at": the year 300000 is out of ran`: func(r *trip) { r.UpdatedAt = time.Date(300_000, 1, 1, 0, 0, 0, 0, time.UTC) },
		`"details": `: func(r *trip) { r.Details.Data = []byte{0xff} },
		`"raw": `:     func(r *trip) { r.Raw = json.RawMessage("{") },
	} {
		rows := []trip{fullTrip(), {}, fullTrip(), {}}
		spoil(&rows[2])
		var input *errs.InputError
		if _, err := c.Encode(rows); !errors.As(err, &input) || !strings.HasPrefix(err.Error(), "row 3, column "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
		keys, err := c.EncodeColumns(rows, []string{"city", "id", "city"})
		if err != nil || testrows.Rows(keys)[2] != `city="Oslo" id="a"` {
			t.Errorf("%s: the keys alone gave %v, %v", want, keys, err)
		}
	}
	if _, err := c.EncodeColumns(nil, []string{"nothing"}); !errors.Is(err, errs.ErrInvalid) {
		t.Error(err)
	}
}

func refusal[T any]() error {
	_, err := For[T]()
	return err
}

type (
	tree  struct{ Children []tree }
	chain struct{ *chain }
	lists []lists
)

func TestBadTypes(t *testing.T) {
	type typo struct {
		A int `parka:"a,primary"`
	}
	type twoTypes struct {
		A time.Time `parka:"a,date,millis"`
	}
	type floatMoney struct {
		A float64 `parka:"a,decimal=5:2"`
	}
	type wideMoney struct {
		A string `parka:"a,decimal=50:2"`
	}
	type shortArray struct {
		A [2]float32 `parka:"a,vector=3"`
	}
	type vectored struct {
		A []float32 `parka:"a,vector=3"`
	}
	type textDate struct {
		A string `parka:"a,date"`
	}
	for want, err := range map[string]error{
		"must be a struct":                     refusal[*trip](),
		"has no columns":                       refusal[struct{}](),
		`field A: unknown option "primary"`:    refusal[typo](),
		"more than one type":                   refusal[twoTypes](),
		"decimal is for a string":              refusal[floatMoney](),
		"a precision from 1 to 38":             refusal[wideMoney](),
		"an array of 3":                        refusal[shortArray](),
		"nested VECTOR":                        refusal[struct{ B vectored }](),
		"are for a time.Time":                  refusal[textDate](),
		"field Children: structs.tree contain": refusal[tree](),
		"structs.chain contains itself":        refusal[chain](),
		"structs.lists contains itself":        refusal[struct{ A lists }](),
		"field A.B: no column type holds":      refusal[struct{ A struct{ B any } }](),
		"holds map[int]string":                 refusal[struct{ A map[int]string }](),
		"holds big.Int":                        refusal[struct{ A *big.Int }](),
		"rename one of them":                   refusal[struct{ UserID, UserId int }](), //nolint:revive,staticcheck // the clash is the test
	} {
		if !errors.Is(err, errs.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// decodeAs reads one stored value into a field of type F, and prints it or the error.
func decodeAs[F any](t schema.Type, stored string) string {
	s := schema.Schema{Fields: []schema.Field{{Name: "a", Type: t}}}
	batch := array.NewRecordBatch(s.Arrow(), []arrow.Array{must(text.Parse(stored, t))}, 1)
	rows, err := must(For[struct {
		A      F
		Absent string
	}]()).Decode(batch)
	if errors.Is(err, errs.ErrInvalid) && strings.Contains(err.Error(), `column "a": field A`) {
		return "misfit"
	}
	return fmt.Sprint(must(rows, err)[0].A)
}

func TestDecodeOtherTypes(t *testing.T) {
	long, double, money := schema.Type{Kind: schema.Long}, schema.Type{Kind: schema.Double}, schema.DecimalOf(22, 2)
	for i, c := range [][2]string{
		{decodeAs[int8](long, "-128"), "-128"},
		{decodeAs[int8](long, "128"), "misfit"},
		{decodeAs[uint64](long, "-1"), "misfit"},
		{decodeAs[int](double, "3"), "3"},
		{decodeAs[int](double, "3.5"), "misfit"},
		{decodeAs[int64](double, "1e19"), "misfit"},
		{decodeAs[int](double, "NaN"), "misfit"},
		{decodeAs[uint64](money, "18446744073709551615"), "18446744073709551615"},
		{decodeAs[int64](money, "18446744073709551615"), "misfit"},
		{decodeAs[int](money, "-2"), "-2"},
		{decodeAs[int](money, "2.5"), "misfit"},
		{decodeAs[float32](double, "0.1"), "0.1"},
		{decodeAs[float32](double, "0.123456789012"), "misfit"},
		{decodeAs[float32](double, "1e300"), "misfit"},
		{decodeAs[float64](long, "9007199254740993"), "misfit"},
		{decodeAs[float64](long, "9223372036854775807"), "misfit"},
		{decodeAs[float64](money, "19.90"), "19.9"},
		{decodeAs[float64](money, "1234567890123456789.01"), "misfit"},
		{decodeAs[string](money, "1.5"), "1.50"},
		{decodeAs[string](schema.Type{Kind: schema.Time}, "09:30:00"), "09:30:00"},
		{decodeAs[bool](long, "1"), "misfit"},
		{decodeAs[[2]byte](schema.Type{Kind: schema.Bytes}, "AQID"), "misfit"},
		{decodeAs[time.Time](schema.Type{Kind: schema.Timestamp, Unit: schema.Millis}, "2024-07-10T17:07:04.939Z"), "2024-07-10 17:07:04.939 +0000 UTC"},
		{decodeAs[time.Time](long, "1"), "misfit"},
		{decodeAs[[]float64](schema.VectorOf(2, schema.Int8), "[1,-2]"), "[1 -2]"},
		{decodeAs[[]string](schema.VectorOf(2, schema.Int8), "[1,-2]"), "misfit"},
		{decodeAs[[]int](schema.ArrayOf(long), "[1,null]"), "[1 0]"},
		{decodeAs[[3]int](schema.ArrayOf(long), "[1,2]"), "misfit"},
		{decodeAs[[]int](schema.MapOf(long), `{"a":1}`), "misfit"},
		{decodeAs[struct{ B int }](variantType, `{"b":1}`), "misfit"},
		{decodeAs[variant.Value](long, "1"), "misfit"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %s, want %s", i, c[0], c[1])
		}
	}
}

func TestKeptValuesPinLittle(t *testing.T) {
	type row struct{ Text string }
	c := must(For[row]())
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	kept := must(c.Decode(must(c.Encode(slices.Repeat([]row{{strings.Repeat("x", 100)}}, 100_000)))))[500].Text
	if pinned := heap() - before; pinned > 1<<20 {
		t.Errorf("one string pins %d bytes", pinned)
	}
	runtime.KeepAlive(kept)
}

func BenchmarkCodec(b *testing.B) {
	type row struct {
		ID, City  string
		UpdatedAt time.Time
		Seats     int
		Fare      float64
		Tip       *float64
		Paid      bool
	}
	c, rows := must(For[row]()), make([]row, 1<<14)
	for i := range rows {
		rows[i] = row{fmt.Sprintf("%036d", i), "Oslo", time.Unix(int64(i), 0), i, 1.5, new(0.5), i%2 == 0}
	}
	batch := must(c.Encode(rows))
	for name, work := range map[string]func(){
		"Encode":       func() { must(c.Encode(rows)) },
		"Decode":       func() { must(c.Decode(batch)) },
		"json.Marshal": func() { must(json.Marshal(rows)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
		})
	}
}
