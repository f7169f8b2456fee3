package filter

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Quote renders a class's selector for a message, under the field names that its author wrote.
func Quote[T any](selector T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(selector); err != nil {
		return fmt.Sprint(selector)
	}
	return strings.TrimSpace(text.String())
}
