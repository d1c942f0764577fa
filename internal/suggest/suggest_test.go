package suggest

import "testing"

func TestName(t *testing.T) {
	for typed, want := range map[string]string{
		"di":       `did you mean "id"?`,
		"CITY":     `did you mean "city"?`,
		"ctiy":     `did you mean "city"?`,
		"Order ID": `did you mean "Order_ID"?`,
		"fare":     "the columns are id, city, Order_ID",
	} {
		if got := Name(typed, "columns", []string{"id", "city", "Order_ID"}); got != want {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}
