package secret

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestValueIsNeverPrinted(t *testing.T) {
	settings := struct{ Token Value }{"hunter2"}
	encoded, err := json.Marshal(settings)
	if shown := fmt.Sprintf("%v %+v %#v %q %s", settings, settings, settings, settings.Token, encoded); err != nil || strings.Contains(shown, "hunter2") {
		t.Errorf("got %s, %v", shown, err)
	}
}

func TestResolve(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	for encoding, content := range map[string]string{"UTF-8": "\ufeffpin\r\n", "UTF-16": "\xff\xfep\x00i\x00n\x00\r\x00\n\x00"} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Resolve("token", "", file); got.Reveal() != "pin" || err != nil {
			t.Errorf("%s gave %q, %v", encoding, got.Reveal(), err)
		}
	}
	if _, err := Resolve("token", "inline", file); err == nil || !strings.Contains(err.Error(), "token_file are both set") {
		t.Errorf("two values gave %v", err)
	}
}
