$schema: https://aka.ms/dsc/schemas/v3/bundled/resource/manifest.json
type: Example/Folder
version: 1.0.0
get: {executable: sh, args: [folder.sh, get], input: env}
set: {executable: sh, args: [folder.sh, set], input: env}
delete: {executable: sh, args: [folder.sh, delete], input: env}
exitCodes: {"0": Success, "1": The folder cannot be changed}
schema:
  embedded:
    type: object
    required: [path]
    additionalProperties: false
    properties:
      path: {type: string, pattern: '^[^"\\]+$'}
      mode: {type: string}
      _exist: {type: boolean}
