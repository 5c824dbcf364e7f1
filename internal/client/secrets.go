package client

import (
	"errors"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func isSecret(key string) bool {
	return slices.ContainsFunc(
		[]string{"password", "passphrase", "secret", "key.pem", "oauthbearer.config"},
		func(word string) bool { return strings.Contains(key, word) })
}

// Redactor removes a client's secrets from text that the client or a broker wrote.
type Redactor struct{ replacer *strings.Replacer }

// Redactor returns a redactor of the secrets in s.
func (s Settings) Redactor() Redactor {
	var pairs []string
	for key, value := range s {
		if isSecret(key) && value != "" {
			pairs = append(pairs, value, "[redacted]")
		}
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// Text returns text without secrets.
func (r Redactor) Text(text string) string { return r.replacer.Replace(text) }

// Error returns err without secrets. A client error keeps its code.
func (r Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	text := r.Text(err.Error())
	if text == err.Error() {
		return err
	}
	if ke, ok := errors.AsType[kafka.Error](err); ok {
		return kafka.NewError(ke.Code(), text, ke.IsFatal())
	}
	return errors.New(text)
}
