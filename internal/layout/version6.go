package layout

import "strings"

// TimelineOf returns the folder of the active timeline in a table version.
func TimelineOf(version int) string {
	if version == 6 {
		return Meta
	}
	return Timeline
}

// A version 6 log is named for its slice, not for its write. So that two writes
// never share a name, and a failed one's logs show in a listing, Parka spells the
// write's instant in the token: 0-yyyyMMdd-HHmmssSSS.
const (
	dateDigits = len("yyyyMMdd")
	timeDigits = len("HHmmssSSS")
)

// LogToken returns the write token for the version 6 logs of an instant.
func LogToken(instant string) string { return "0-" + instant[:dateDigits] + "-" + instant[dateDigits:] }

// InstantOfToken undoes LogToken, and returns "" for any other token.
func InstantOfToken(token string) string {
	parts := strings.Split(token, "-")
	if len(parts) != 3 || parts[0] != "0" || len(parts[1]) != dateDigits || len(parts[2]) != timeDigits {
		return ""
	}
	return parts[1] + parts[2]
}
