const { LanguageClient } = require('vscode-languageclient/node');

let client;

exports.activate = () => {
  client = new LanguageClient('tend', 'tend', { command: 'tend', args: ['lsp'] }, { documentSelector: [{ language: 'tend' }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
