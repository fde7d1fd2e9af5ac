package receivertest

import (
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// SlackPath is the one incoming webhook that the mock knows.
const SlackPath = "/services/T0EXAMPLE/B0EXAMPLE/Zq8Xv2Lm5Rt7Wy1Nb4Kd9Hs3"

// Slack is an incoming webhook, and its channel.
type Slack struct {
	Receiver
	messages []Message
}

// A Message is as the channel shows it.
type Message struct {
	Text string
	// Live is whatever Slack would act on: mentions, links and markup.
	Live []string
}

// NewSlack has an empty channel.
func NewSlack() *Slack {
	s := &Slack{}
	s.serve = s.post
	return s
}

var (
	control = regexp.MustCompile(`<[^>]*>`)
	markup  = regexp.MustCompile("<[^>]*>|[*_~`][^*_~`]+[*_~`]|@\\w+|https?://\\S+")
)

func (s *Slack) post(c Call) (int, string) {
	var body struct {
		Text   string
		Mrkdwn *bool
		Blocks []struct {
			Type string
			Text struct{ Type, Text string }
		}
	}
	switch {
	case c.Path != SlackPath:
		return http.StatusNotFound, "no_service"
	case c.Method != http.MethodPost || json.Unmarshal([]byte(c.Body), &body) != nil:
		return http.StatusBadRequest, "invalid_payload"
	case body.Text == "":
		return http.StatusBadRequest, "no_text"
	}
	m := Message{Live: control.FindAllString(body.Text, -1)}
	if body.Mrkdwn == nil || *body.Mrkdwn {
		m.Live = markup.FindAllString(body.Text, -1)
	}
	var shown []string
	for _, b := range body.Blocks {
		if length := utf8.RuneCountInString(b.Text.Text); b.Type != "section" || length == 0 || length > 3000 {
			return http.StatusBadRequest, "invalid_blocks"
		}
		if b.Text.Type != "plain_text" {
			m.Live = append(m.Live, markup.FindAllString(b.Text.Text, -1)...)
		}
		shown = append(shown, html.UnescapeString(b.Text.Text))
	}
	m.Text = strings.Join(shown, "\n")
	s.messages = append(s.messages, m)
	return http.StatusOK, "ok"
}

// Messages are in the channel's order.
func (s *Slack) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Headings gives each message's first line.
func (s *Slack) Headings() (headings []string) {
	for _, m := range s.Messages() {
		heading, _, _ := strings.Cut(m.Text, "\n")
		headings = append(headings, heading)
	}
	return headings
}
