package config

// KeyMaintain turns automatic upkeep on or off.
const KeyMaintain = "parka.maintain"

// Upkeep says how a table looks after itself.
type Upkeep struct {
	// Maintain means that upkeep runs after writes.
	Maintain bool
}

var upkeepTopic = topic{
	options: map[string]option{
		KeyMaintain: {parse: boolean, changeable: true},
	},
}

func (t *Table) interpretUpkeep() {
	asked := t.Properties[KeyMaintain]
	t.Maintain = isTrue(asked) || asked == "" && t.Adopted == ""
}
