// Package layout names the fixed files and folders of a table.
package layout

// Paths that Hudi defines, from the table's root.
const (
	Meta       = ".hoodie"
	Properties = Meta + "/hoodie.properties"
	Timeline   = Meta + "/timeline"
	History    = Timeline + "/history"
	Markers    = Meta + "/.temp"
	Heartbeats = Meta + "/.heartbeat"
	// Lock is the file of Hudi's FileSystemBasedLockProvider, and Lease that of
	// its StorageBasedLockProvider.
	Lock  = Meta + "/lock"
	Lease = Meta + "/.locks/table_lock.json"
)

// EndOfTime sorts after every instant.
const EndOfTime = "~"

// IsTime reports whether text has the form of an instant's time, and so is safe in a path.
func IsTime(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

// PartitionMarker is the file that makes a folder a partition.
const PartitionMarker = ".hoodie_partition_metadata"

// Paths of Parka's own, which no reader needs.
const (
	// Claims holds the files on which live writers keep an OS lock.
	Claims = Meta + "/.parka"
	// LockScratch holds files in the making for whoever has the table's lock.
	LockScratch = Claims + "/scratch"
)
