package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/parkalake/parka/internal/config"
)

// readConnectConfig reads properties, or JSON as Kafka Connect's REST API takes it. The path may be "".
func readConnectConfig(path string) (c *connectConfig, err error) {
	c = &connectConfig{options: map[string]string{}, set: map[string]bool{}}
	if path == "" {
		return c, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("{")) {
		c.options, err = connectJSON(content)
	} else {
		c.options, err = config.ParseJavaProperties(content)
	}
	for key, value := range c.options {
		var failed error
		if c.options[key], failed = provide(value); failed != nil {
			err = fmt.Errorf("option %s: %w", key, failed)
		}
	}
	if err != nil {
		return nil, usageError("%s: %v", path, err)
	}
	return c, nil
}

func connectJSON(content []byte) (map[string]string, error) {
	var all map[string]json.RawMessage
	if err := json.Unmarshal(content, &all); err != nil {
		return nil, err
	}
	if inner, ok := all["config"]; ok {
		name := all["name"]
		if all = map[string]json.RawMessage{}; name != nil {
			all["name"] = name
		}
		if err := json.Unmarshal(inner, &all); err != nil {
			return nil, err
		}
	}
	options := map[string]string{}
	for key, raw := range all {
		var value string
		if json.Unmarshal(raw, &value) != nil { // a number or a boolean
			value = string(raw)
		}
		options[key] = value
	}
	return options, nil
}

var provided = regexp.MustCompile(`\$\{(env|file):([^}]*)\}`)

// provide fills in ${env:NAME} and ${file:PATH:KEY}, by which Kafka Connect keeps secrets out of a configuration.
func provide(value string) (_ string, err error) {
	value = provided.ReplaceAllStringFunc(value, func(reference string) string {
		parts := provided.FindStringSubmatch(reference)
		found, ok := os.LookupEnv(parts[2])
		if parts[1] == "file" {
			path, key, _ := strings.Cut(parts[2], ":")
			content, unread := os.ReadFile(path)
			properties, unparsed := config.ParseJavaProperties(content)
			found, ok = properties[key]
			err = cmp.Or(err, unread, unparsed)
		}
		if !ok && err == nil {
			err = fmt.Errorf("%s is not set", reference)
		}
		return found
	})
	return value, err
}
