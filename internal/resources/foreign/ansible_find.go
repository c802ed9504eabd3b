package foreign

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tend/internal/host/command"
	"tend/internal/model/data"
	"tend/internal/model/diag"
	"tend/resource"
)

// searchPaths keeps each Python's sys.path, by the interpreter and its environment.
type searchPaths struct{ known sync.Map }

// locate finds the module's file and reads it. It runs nothing of the module's.
func (t *task) locate(ctx context.Context) (err error) {
	if t.file = t.Source; t.file == "" {
		key := fmt.Sprint(t.python, t.Env)
		if known, ok := t.pythons.known.Load(key); !ok || t.find(known.([]string)) != nil {
			// What was installed meanwhile may have brought a new folder.
			folders, err := t.searchPath(ctx)
			if err != nil {
				return err
			}
			t.pythons.known.Store(key, folders)
			if err := t.find(folders); err != nil {
				return err
			}
		}
	}
	t.source, err = readSource(t.file)
	return err
}

func (t *task) searchPath(ctx context.Context) (folders []string, err error) {
	argv := []string{t.python, "-c", "import json, sys; print(json.dumps([p for p in sys.path if p]))"}
	result, err := t.voice.execute(ctx, command.Spec{Command: resource.Command{Argv: argv}, Env: t.Env})
	if err == nil && json.Unmarshal([]byte(result.Stdout), &folders) != nil {
		err = t.voice.withStderr(fmt.Errorf("%s does not answer as Python does (%s)", t.python, result.Status()), result.Stderr)
	}
	return folders, err
}

// collectionFolders lists those that are searched before Python's own.
func (t *task) collectionFolders() []string {
	home, _ := os.UserHomeDir()
	usual := home + "/.ansible/collections:/usr/share/ansible/collections"
	listed := cmp.Or(t.Env["ANSIBLE_COLLECTIONS_PATH"], os.Getenv("ANSIBLE_COLLECTIONS_PATH"), usual)
	folders := slices.Concat(t.Collections, filepath.SplitList(listed))
	for i, folder := range folders {
		folders[i] = strings.TrimSuffix(filepath.Clean(folder), "/ansible_collections")
	}
	return folders
}

func (t *task) find(pythonFolders []string) (err error) {
	const mostRedirects = 10
	name := t.Module
	for range mostRedirects {
		if short := builtinName(name); short != "" {
			return t.findBuiltin(short, pythonFolders)
		}
		if name, err = t.findInCollection(name, append(t.collectionFolders(), pythonFolders...)); name == "" {
			return err
		}
	}
	return errors.New("its collections redirect it in a circle")
}

func (t *task) findBuiltin(name string, folders []string) error {
	for _, folder := range folders {
		if isFile(folder + "/ansible/module_utils/basic.py") {
			if t.file, t.importName = folder+"/ansible/modules/"+name+".py", "ansible.modules."+name; !isFile(t.file) {
				hint := diag.DidYouMean(name, modulesIn(filepath.Dir(t.file)))
				return errors.New("ansible-core has no such module; " + cmp.Or(hint, "a collection's needs its full name, and one beside the program needs source"))
			}
			return nil
		}
	}
	return resource.Missing(fmt.Errorf("ansible-core is not installed for %s", t.python))
}

func modulesIn(folder string) (names []string) {
	entries, _ := os.ReadDir(folder) // They are only for a hint.
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".py"))
	}
	return names
}

// findInCollection gives another name if the collection redirects the module.
func (t *task) findInCollection(name string, folders []string) (redirect string, err error) {
	parts := strings.SplitN(name, ".", 3)
	for _, folder := range folders {
		root := filepath.Join(folder, "ansible_collections", parts[0], parts[1])
		if _, err := os.Stat(root); err != nil {
			continue
		}
		relative := strings.ReplaceAll(parts[2], ".", "/")
		for _, extension := range []string{".py", "", ".sh"} {
			if t.file = root + "/plugins/modules/" + relative + extension; !isFile(t.file) {
				continue
			}
			t.importName = "ansible_collections." + parts[0] + "." + parts[1] + ".plugins.modules." + parts[2]
			if source, _ := readSource(t.file); !isFile(root+"/plugins/action/"+relative+".py") || isNewStyle(source) {
				return "", nil
			}
		}
		if isFile(root + "/plugins/action/" + relative + ".py") {
			return "", errors.New("it is an action of Ansible's controller, with no module to run")
		}
		// A collection need have no routing.
		text, _ := readSource(root + "/meta/runtime.yml")
		runtime, _ := data.YAML.Decode("", text)
		if redirect = at(runtime, "plugin_routing", "modules", parts[2], "redirect").Str(); isModuleName(redirect) {
			return redirect, nil
		}
		return "", fmt.Errorf("the collection in %s has no such module", root)
	}
	return "", resource.Missing(fmt.Errorf("the collection %s.%s is not installed", parts[0], parts[1]))
}

// isNewStyle reports whether a module is Python that imports module_utils.
func isNewStyle(source string) bool {
	if isBinary(source) {
		return false
	}
	for line := range strings.Lines(source) {
		if !strings.Contains(line, "module_utils") {
			continue
		}
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "from" || words[0] == "import") &&
			(strings.HasPrefix(words[1], "ansible") || strings.HasPrefix(words[1], "..")) {
			return true
		}
	}
	return false
}
