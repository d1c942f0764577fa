package config

const (
	payloadPackage    = "org.apache.hudi.common.model."
	eventTimePayload  = payloadPackage + "DefaultHoodieRecordPayload"
	commitTimePayload = payloadPackage + "OverwriteWithLatestAvroPayload"

	debeziumOperation = "_change_operation_type"
)

// payload is what one of Hudi's own payload classes does. Version 9 spells the
// same out in properties, and differs in the corners.
type payload struct {
	Merging
	laterWins bool
	// ordering is the column that the class compares, whatever the table names.
	ordering string
}

var dmsPayload = payload{laterWins: true, Merging: Merging{DeleteField: "Op", DeleteMarker: "D"}}

var payloads = map[string]payload{
	eventTimePayload:                        {},
	payloadPackage + "EventTimeAvroPayload": {},
	commitTimePayload:                       {laterWins: true},
	payloadPackage + "HoodieAvroPayload":    {laterWins: true},

	payloadPackage + "PartialUpdateAvroPayload": {
		Merging: Merging{FillsNulls: true, LateRowsFill: true, LateRowsStamp: true, DeletesErase: true},
	},
	payloadPackage + "OverwriteNonDefaultsWithLatestAvroPayload": {laterWins: true, Merging: Merging{FillsNulls: true}},

	payloadPackage + "AWSDmsAvroPayload":        dmsPayload,
	"org.apache.hudi.payload.AWSDmsAvroPayload": dmsPayload,

	payloadPackage + "debezium.PostgresDebeziumAvroPayload": {
		ordering: "_event_lsn",
		Merging: Merging{
			Unavailable: "__debezium_unavailable_value", UnavailableBytes: true,
			DeleteField: debeziumOperation, DeleteMarker: "d", DeletesErase: true,
		},
	},
	payloadPackage + "debezium.MySqlDebeziumAvroPayload": {
		ordering: "_event_seq",
		Merging:  Merging{BinlogOrdering: true, DeleteField: debeziumOperation, DeleteMarker: "d", DeletesErase: true},
	},
}
