package client

import (
	"errors"
	"fmt"
	"strings"
)

// ParseTopic trims a topic's name, and refuses one that Kafka would.
func ParseTopic(typed string) (string, error) {
	const maxLength = 249
	name := strings.TrimSpace(typed)
	illegal := strings.ContainsFunc(name, func(r rune) bool { return !strings.ContainsRune(topicAlphabet, r) })
	switch {
	case name == "":
		return name, errors.New("the topic's name is empty")
	case len(name) > maxLength:
		return name, fmt.Errorf("the topic's name has %d characters: Kafka allows %d", len(name), maxLength)
	case illegal, name == ".", name == "..":
		return name, fmt.Errorf(`%q is not one topic's name: Kafka allows only letters, digits, ".", "_" and "-"`, name)
	}
	return name, nil
}
