package notify

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxSlackText is Slack's limit for a section.
const maxSlackText = 3000

// slack posts to an incoming webhook.
type slack struct{ url *secret }

func (slack) policy() policy { return policy{tickets: true, rolls: true, group: entry.alertGroup} }

// A slackMessage has its words twice: the blocks are shown, and Text is for notifications.
// Neither is read as markup. Only the runbook's link is, and no name from the cluster is in it.
type slackMessage struct {
	Text        string       `json:"text"`
	Markdown    bool         `json:"mrkdwn"`
	Parse       string       `json:"parse"`
	LinkNames   bool         `json:"link_names"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Emoji is for plain_text alone, and Verbatim for mrkdwn.
	Emoji    *bool `json:"emoji,omitempty"`
	Verbatim bool  `json:"verbatim,omitempty"`
}

func (s slack) request(n notice) request {
	lines, runbook := slackLines(n)
	if runbook != "" && !isURL(runbook) {
		lines = append(lines, "Runbook: "+runbook)
	}
	text := slackEscape(strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"))
	if len(text) > maxSlackText {
		text = clip(text, maxSlackText)
		if i := strings.LastIndexByte(text, '&'); i > strings.LastIndexByte(text, ';') { // half an entity
			text = text[:i] + "…"
		}
	}
	message := slackMessage{Text: text, Parse: "none", Blocks: []slackBlock{{"section", slackText{Type: "plain_text", Text: text, Emoji: new(false)}}}}
	if isURL(runbook) {
		link := "<" + strings.ReplaceAll(slackEscape(runbook), "|", "%7C") + "|Runbook>"
		message.Blocks = append(message.Blocks, slackBlock{"section", slackText{Type: "mrkdwn", Text: link, Verbatim: true}})
	}
	return post(s.url.value(), message)
}

func slackEscape(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}

func slackLines(n notice) (lines []string, runbook string) {
	if n.Roll != nil {
		return []string{"🔄 " + n.Roll.Summary, n.Roll.Detail, labelLine(n.Roll.Labels)}, ""
	}
	var firing, begun, ended []entry
	for _, e := range n.Alerts {
		switch {
		case !e.firing():
			ended = append(ended, e)
		case e.Changed:
			firing, begun = append(firing, e), append(begun, e)
		default:
			firing = append(firing, e)
		}
	}
	if begun != nil {
		heading := "🟡 Ticket: "
		if n.pages() {
			heading = "🔴 Page: "
		}
		lines, runbook = append(lines, heading+title(firing)), begun[0].Runbook
		for _, e := range begun {
			lines = append(lines, e.Summary)
			if e.Action != "" {
				lines = append(lines, "What to do: "+e.Action)
			}
		}
		lines = append(lines, begun[0].Description, "Since "+clock(begun[0].Start)+".")
	}
	if ended != nil {
		lines = append(lines, "🟢 Resolved: "+title(ended), fmt.Sprintf("From %s to %s.", clock(ended[0].Start), clock(ended[0].End)))
		if begun == nil && firing != nil {
			lines = append(lines, "Still firing: "+title(firing))
		}
	}
	return append(lines, labelLine(ownLabels(n.Alerts[0]))), runbook
}

// ownLabels are those of ROLLCALL_LABELS: the rest are in the title.
func ownLabels(e entry) map[string]string {
	labels := maps.Clone(e.Labels)
	for name := range e.alert().Labels() {
		delete(labels, name)
	}
	delete(labels, "kafka_cluster")
	return labels
}

func labelLine(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, name+"="+labels[name])
	}
	return strings.Join(pairs, ", ")
}
