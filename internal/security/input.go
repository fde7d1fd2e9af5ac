package security

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize is twenty times the size of a system's whole CA bundle.
const maxFileSize = 4 << 20

// An input is a setting's value, given in place or as a file.
type input struct {
	setting string // what the user calls it
	path    string
	content Secret
}

func inline[T ~string](setting string, content T) input {
	if content == "" {
		return input{}
	}
	return input{setting: setting, content: Secret(content)}
}

func file(setting, path string) input {
	if path == "" {
		return input{}
	}
	return input{setting: setting, path: path}
}

func (in input) given() bool { return in.setting != "" }

func (in input) String() string {
	if in.path == "" {
		return in.setting
	}
	return fmt.Sprintf("%s (%s)", in.setting, in.path)
}

// read fills in the content of a file.
func (in *input) read() error {
	if in.path == "" {
		return nil
	}
	if strings.Contains(in.path, "-----BEGIN") {
		return fmt.Errorf("%s takes the path of a file, not its content", in.setting)
	}
	content, err := readFile(in.path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("%s: cannot read %q: %w", in.setting, in.path, err)
	}
	in.content = Secret(content)
	return nil
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // a pipe could not be read again, and might block
		return nil, errors.New("it is not a regular file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	case info.Size() == 0:
		return nil, errors.New("it is empty")
	}
	return os.ReadFile(path)
}

// text decodes the content by its byte order mark, or else with fallback.
func (in input) text(fallback transform.Transformer) string {
	// These decoders replace what they cannot decode, and do not fail.
	text, _, _ := transform.String(unicode.BOMOverride(fallback), string(in.content))
	return text
}

// secret is the content, without the line ending that an editor adds to a file.
func (in input) secret() (Secret, error) {
	if in.path == "" {
		return in.content, nil
	}
	text := strings.Trim(in.text(transform.Nop), "\r\n")
	if text == "" {
		return "", fmt.Errorf("%v is empty", in)
	}
	return Secret(text), nil
}
