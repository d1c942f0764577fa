package jsonspan

import "strings"

// Value passes one value of any kind, checking it. It also gives up, as Broken, on one that is
// nested more than 63 deep. It overwrites scratch.
func Value(text string, at int, scratch *[]byte) int {
	// open has a bit for each open container, set for an object, below one that marks their end.
	for open := uint64(1); ; {
		if at = Space(text, at); open&1 == 1 && open > 1 {
			at = name(text, at, scratch)
		}
		if at == Broken || at == len(text) || open>>63 != 0 {
			return Broken
		}
		switch first := text[at]; first {
		case '"':
			at = quoted(text, at, scratch)
		case '{', '[':
			if at = Space(text, at+1); at == len(text) || text[at] != first+2 { // as ] is to [, so } is to {
				open = open<<1 | uint64(first>>5&1)
				continue
			}
			at++
		default:
			at = literal(text, at)
		}
		if at, open = closers(text, at, open); open == 1 {
			return at
		}
	}
}

// closers passes what follows a value, up to the next one. After a fault no container is open.
func closers(text string, at int, open uint64) (int, uint64) {
	for ; at != Broken && open > 1; at, open = at+1, open>>1 {
		if at = Space(text, at); at < len(text) && text[at] == ',' {
			return at + 1, open
		}
		if at == len(text) || text[at] != ']'|byte(open&1)<<5 {
			return Broken, 1
		}
	}
	return at, 1
}

// name passes a member's name and its colon.
func name(text string, at int, scratch *[]byte) int {
	if at == len(text) || text[at] != '"' {
		return Broken
	}
	if at = quoted(text, at, scratch); at == Broken {
		return Broken
	}
	if at = Space(text, at); at == len(text) || text[at] != ':' {
		return Broken
	}
	return Space(text, at+1)
}

func quoted(text string, at int, scratch *[]byte) (end int) {
	if end = Plain(text, at+1); end < len(text) && text[end] == '"' {
		return end + 1
	}
	*scratch, end = Unquote((*scratch)[:0], text, at)
	return end
}

func literal(text string, at int) int {
	switch rest := text[at:]; {
	case strings.HasPrefix(rest, "null"), strings.HasPrefix(rest, "true"):
		return at + 4
	case strings.HasPrefix(rest, "false"):
		return at + 5
	default:
		return Number(text, at)
	}
}
