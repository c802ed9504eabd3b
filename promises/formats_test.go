package promises

import (
	"go/constant"
	"go/types"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"tend/internal/testkit/promise"
)

// A format has the constant that is its version, and the types that are written in it.
type format struct{ title, version, types string }

// published are what other people's programs read or write, beside the API and the commands' output.
func published() []format {
	return []format{
		{"history event", "report.Version", "history.Event"},
		{"feed event", "report.Version", "feeds.record"},
		{"splunk event", "report.Version", "feeds.hecEvent"},
		{"plugin request", "wire.Protocol", "wire.Request"},
		{"plugin answer", "wire.Protocol", "wire.Answer"},
		{"plugin manifest", "wire.Protocol", "wire.Manifest"},
		{"lock file", "modules.lockVersion", "modules.lockFile"},
		{"backup", "archive.version", "archive.firstLine archive.line"},
		{"log line", "logging.jsonVersion", ""},
	}
}

func inTheStateFolder() []format {
	return []format{
		{"state folder", "state.Format", ""},
		{"state.db", "state.formatVersion", "state.storedRecord"},
		{"member.json", "cluster.dossierVersion", "cluster.dossier"},
		{"board.db", "board.formatVersion", "board.header board.head board.entry"},
		{"term.json", "state.Format", "seats.loneRecord"},
		{"deployment.json", "agent.recordVersion", "agent.record"},
		{"probation.jsonl", "probation.docketVersion", "probation.docketHead deploy.Effect"},
		{"pauses.json", "pause.Version", "pauses.fileContent"},
		{"access.json", "access.fileFormat", "access.fileContent"},
		{"policy-ledger.json", "policy.ledgerVersion", "policy.ledgerFile"},
		{"policy-held.json", "policy.standInsVersion", "policy.standInsFile"},
		{"generated secret", "secrets.recordVersion", "secrets.Record"},
		{"feed cursor", "feeds.cursorVersion", "feeds.cursor"},
		{"history segment", "history.format", "history.header"},
		{"sequence.json", "history.format", "history.mark"},
		{"login", "report.Version", "login.Login"},
	}
}

// ofKinds are priors and memos, inside the records of state.db, and the files beside them.
func ofKinds() []format {
	return []format{
		{"file prior", "safefile.priorVersion", "safefile.prior"},
		{"file memo", "state.Format", "fs.fileMemo"},
		{"edit", "textedit.priorVersion", "textedit.prior textedit.memo"},
		{"setting prior", "textedit.priorVersion", "edit.settingPrior tree.Prior"},
		{"account prior", "account.formatVersion", "account.userPrior account.groupPrior account.keyPrior"},
		{"account memo", "account.formatVersion", "account.userMemo account.groupMemo account.keyMemo"},
		{"exec memo", "exec.memoVersion", "exec.memo"},
		{"process memo", "process.memoVersion", "process.memo"},
		{"borrowed memo", "foreign.memoVersion", "foreign.memo"},
		{"fetch", "fetch.formatVersion", "fetch.archivePrior fetch.gitPrior fetch.downloadMemo fetch.resolution fetch.manifest"},
		{"network prior", "prior.version", "prior.record network.priorAddress network.priorLink network.priorRoutes firewall.priorTable"},
		{"firewall memo", "firewall.memoVersion", "firewall.memo"},
		{"pkg prior", "pkg.priorVersion", "pkg.pkgPrior"},
		{"service", "service.priorVersion", "service.prior service.memo"},
		{"system", "system.priorVersion", "system.prior system.mountPrior system.mountMemo"},
		{"plugin prior", "internal/plugin.priorVersion", "internal/plugin.prior internal/plugin.found"},
	}
}

func betweenNodes() []format {
	return []format{
		{"cluster", "store.Format", "store.Node store.Charter store.Epoch pki.Authority registry.applicant fleet.Token fleet.SignOfLife seats.claim board.envelope"},
		{"export", "posted.version", ""},
		{"order", "deploy.Version", "deploy.Order"},
		{"node's report", "deploy.Version", "deploy.Report"},
		{"node's plan", "deploy.Version", "deploy.NodePlan"},
		{"policy", "deploy.Version", "deploy.Policy"},
		{"run", "deploy.Version", "runs.record"},
		{"environment", "deploy.Version", "runs.environment"},
		{"decision", "deploy.Version", "runs.storedDecision"},
		{"receipt", "deploy.Version", "runs.receipt"},
		{"token", "deploy.Version", "access.record"},
		{"revision index", "revision.indexVersion", "revision.index"},
		{"git", "gitfollow.recordVersion", "gitfollow.source gitfollow.progress"},
		{"pause", "pause.Version", "pause.Record pause.Statement"},
		{"summary", "summary.Version", "summary.Summary summary.FactSheet"},
		{"timeline", "overview.sampleVersion", "overview.sample"},
		{"relay", "relay.version", "relay.question relay.answer"},
		{"control socket", "report.Version", "report.Report control.Confirmation"},
		{"ssh", "agentless.wireVersion", "agentless.order"},
	}
}

func documents(t *testing.T, source promise.Source) promise.List {
	return spell(t, source, published()).List
}

func spell(t *testing.T, source promise.Source, all []format) (shapes promise.Shapes) {
	for _, f := range all {
		newest, _ := constant.Int64Val(source.Find(t, f.version).(*types.Const).Val())
		for version := range newest {
			shapes.Add("%s is read in version %d", f.title, version+1)
		}
		for i, name := range strings.Fields(f.types) {
			title := f.title
			if i > 0 {
				title += " " + string(rune('a'+i))
			}
			shapes.Document(title, source.Find(t, name).Type())
		}
	}
	return shapes
}

// formats are what only tend reads, but from earlier releases too.
func formats(t *testing.T, source promise.Source) promise.List {
	shapes := spell(t, source, slices.Concat(inTheStateFolder(), ofKinds(), betweenNodes()))
	for _, p := range source {
		for _, object := range p.Objects() {
			addCall(&shapes, object)
		}
	}
	alsoMet := spell(t, source, published()).Met
	for at, p := range source {
		// What these packages mark with a version is the output of a command.
		if isForTests(at) || strings.Contains(at, "/cli") || slices.Contains([]string{"drawing", "proof", "report"}, path.Base(at)) {
			continue
		}
		for _, object := range p.Objects() {
			if name, ok := object.(*types.TypeName); ok && hasVersion(name.Type()) && !shapes.Met[name] && !alsoMet[name] {
				t.Errorf("%s.%s has a version, and is in no table of formats in this test", p.Name(), name.Name())
			}
		}
	}
	return shapes.List
}

// addCall adds a constant that names a call to a voter, or an order on the control socket.
func addCall(shapes *promise.Shapes, object types.Object) {
	call, isConstant := object.(*types.Const)
	typed, isNamed := object.Type().(*types.Named)
	if !isConstant || !isNamed || typed.TypeArgs().Len() != 2 {
		return
	}
	if sort := map[string]string{"Call": "desk", "Order": "control socket"}[typed.Obj().Name()]; sort != "" {
		title := sort + " " + constant.StringVal(call.Val())
		shapes.Document(title+" takes", typed.TypeArgs().At(0))
		shapes.Document(title+" gives", typed.TypeArgs().At(1))
	}
}

func hasVersion(t types.Type) bool {
	fields, ok := t.Underlying().(*types.Struct)
	for i := 0; ok && i < fields.NumFields(); i++ {
		name := reflect.StructTag(fields.Tag(i)).Get("json")
		if (name == "version" || name == "format") && types.Identical(fields.Field(i).Type(), types.Typ[types.Int]) {
			return true
		}
	}
	return false
}
