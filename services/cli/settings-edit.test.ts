import * as jsonc from 'jsonc-parser';
import * as toml from 'smol-toml';
import { expect, test } from 'vitest';
import { CLIENT_NAMES, CLIENTS, serverEntry, settingsText } from '../gateways/discovery/clients.ts';
import { withServer } from './settings-edit.ts';

const bridge = { command: 'C:\\Program Files\\node.exe', args: ['/a "b"/it\'s $HOME\n[x].js', 'mcp'], env: { A: 'é' } };
const direct = { url: 'http://box.local', token: 'T' };
const edit = (name, text, connection = bridge) =>
  withServer(text, CLIENTS[name], 'nas', serverEntry(CLIENTS[name], connection));
const parse = (name, text) => (name === 'codex' ? toml.parse(text) : JSON.parse(text));

test.each(CLIENT_NAMES)('a new file for %s is the printed settings, and odd paths stay text', (name) => {
  const text = settingsText(CLIENTS[name], bridge);
  expect(parse(name, text)[CLIENTS[name].section].nas).toMatchObject(bridge);
  expect(parse(name, edit(name, ''))).toEqual(parse(name, text));
  expect(edit(name, edit(name, ''))).toBe(edit(name, ''));
});

test('settings that are nested thousands deep are refused as such', () => {
  expect(() => edit('cursor', '['.repeat(50_000))).toThrow('nested too deep');
});

test('the direct form of each client', () => {
  const [url, headers] = ['http://box.local/mcp', { Authorization: 'Bearer T' }];
  const form = (name) => parse(name, settingsText(CLIENTS[name], direct));
  expect(form('claude-code')).toEqual({ mcpServers: { nas: { type: 'http', url, headers } } });
  expect(form('cursor')).toEqual({ mcpServers: { nas: { url, headers } } });
  expect(form('vscode')).toEqual({ servers: { nas: { type: 'http', url, headers } } });
  expect(form('codex')).toEqual({ mcp_servers: { nas: { url, http_headers: headers } } });
  expect(form('gemini')).toEqual({ mcpServers: { nas: { type: 'http', url, headers } } });
  expect(() => form('claude-desktop')).toThrow('Use the bridge');
});

test('JSON keeps its BOM, CRLF, tabs, comments, trailing commas and other servers', () => {
  const lines = [
    '{',
    '\t// Mine',
    '\t"servers": {',
    '\t\t"git": {',
    '\t\t\t"command": "g" /* why */',
    '\t\t}, // last',
  ];
  const before = `\ufeff${[...lines, '\t},', '\t"big": 12345678901234567890,', '}', ''].join('\r\n')}`;
  const after = edit('vscode', before);
  expect(after.replace(/\t\t"nas": \{\r\n[^]*?\r\n\t\t\},\r\n/, '')).toBe(before);
  expect(after).not.toMatch(/[^\r]\n/);
  expect(jsonc.parse(after.slice(1)).servers.nas).toEqual({ type: 'stdio', ...bridge });
});

test('a JSON file of only comments keeps them', () => {
  const after = edit('cursor', '// Nothing yet');
  expect([after.split('\n')[0], jsonc.parse(after)]).toEqual(['// Nothing yet', { mcpServers: { nas: bridge } }]);
});

test('an earlier entry loses its way of connecting, token and all, and keeps its other settings', () => {
  const before = JSON.stringify({
    mcpServers: { nas: { httpUrl: 'u', headers: { Authorization: 'T' }, trust: true } },
  });
  expect(JSON.parse(edit('gemini', before))).toEqual({ mcpServers: { nas: { ...bridge, trust: true } } });
});

test('TOML keeps everything but the keys that connect, even text that looks like our table', () => {
  const file = (...ours) =>
    `\ufeff${[
      '# Mine',
      'note = """',
      '[mcp_servers.nas]',
      'url = "kept"',
      '"""',
      'big = 9223372036854775807',
      '',
      '[mcp_servers."nas"] # box',
      ...ours,
      '# Git',
      '[mcp_servers.git]',
      'args = [',
      '  ["x"],',
      ']',
      '',
    ].join('\r\n')}`;
  const before = file('url = "old"', 'tool_timeout_sec = 5', '[mcp_servers.nas.http_headers]', 'Authorization = "T"');
  expect(edit('codex', before, { command: 'n', args: ['mcp'] })).toBe(
    file('command = "n"', 'args = [ "mcp" ]', 'tool_timeout_sec = 5'),
  );
  expect(edit('codex', 'model = "m"', direct)).toBe(`model = "m"\n\n${settingsText(CLIENTS.codex, direct)}`);
});

test('TOML loses every line of a value that connects', () => {
  const before = '[mcp_servers.nas]\nargs = [\n  "a", # old\n]\nenv.A = """\nT\n""" # old\nenabled = true';
  expect(edit('codex', before, { command: 'n', args: ['mcp'] })).toBe(
    '[mcp_servers.nas]\ncommand = "n"\nargs = [ "mcp" ]\nenabled = true\n',
  );
});

test.each([
  ['cursor', '{\n"a": 1\n"b": 2}', 'CommaExpected on line 3'],
  ['cursor', '[]', 'its top level is not an object'],
  ['cursor', '{"mcpServers": []}', 'mcpServers is not an object'],
  ['cursor', '{"mcpServers": {}, "mcpServers": {}}', 'given twice'],
  ['codex', 'a = 1\nb = "secret', /^it is not valid TOML: [^"]* on line 2$/],
  ['codex', 'mcp_servers = { git = { command = "g" } }', 'inline'],
])('%s: %j is refused', (name, text, cause) => {
  expect(() => edit(name, text)).toThrow(cause);
});
