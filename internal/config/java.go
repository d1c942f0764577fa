package config

// ParseJavaProperties reads a file in Java's properties syntax that is not a table's.
func ParseJavaProperties(content []byte) (map[string]string, error) { return parseProperties(content) }
