package variant_test

import (
	"fmt"
	"log"
	"time"

	"github.com/parkalake/parka/variant"
)

func Example() {
	order, err := variant.ParseJSON([]byte(`{"tip": 2.50, "items": [{"sku": "A-1", "count": 3}]}`))
	if err != nil {
		log.Fatal(err)
	}
	count, _ := order.Get("items[0].count")
	fmt.Println(count.Int())
	tip, _ := order.Field("tip")
	fmt.Println(tip.Kind(), tip)
	fmt.Println(order)
	// Output:
	// 3 true
	// decimal 2.50
	// {"items":[{"count":3,"sku":"A-1"}],"tip":2.50}
}

func ExampleOf() {
	event, err := variant.Of(map[string]any{"at": time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC), "tags": []string{"new"}})
	if err != nil {
		log.Fatal(err)
	}
	at, _ := event.Field("at")
	fmt.Println(at.Kind(), at)

	var decoded struct{ Tags []string }
	if err := event.Decode(&decoded); err != nil {
		log.Fatal(err)
	}
	fmt.Println(decoded.Tags)
	// Output:
	// timestamp "2026-03-01T09:30:00Z"
	// [new]
}
