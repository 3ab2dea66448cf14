// Starts the language server, which provides every feature, including the lint documentation.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const LANGUAGES = ["rust", "python", "scala"];
// The languages of the files that can configure a job.
const JOB_LANGUAGES = [
  "dockercompose", "dockerfile", "dotenv", "hive-sql", "java-properties", "json", "properties", "shellscript", "sql", "xml", "yaml",
];

let client;

exports.activate = async () => {
  const settings = workspace.getConfiguration("lineage");
  const server = { command: settings.get("path"), args: ["lsp"] };
  client = new LanguageClient("lineage", "cargo-lineage", server, {
    documentSelector: [
      ...LANGUAGES.flatMap((language) => ["file", "untitled"].map((scheme) => ({ scheme, language }))),
      ...JOB_LANGUAGES.map((language) => ({ scheme: "file", language })),
      { scheme: "file", pattern: "**/*.{conf,env,hive,hql,q}" },
      { notebook: "*", language: "python" },
    ],
    initializationOptions: { allTargets: settings.get("allTargets") },
  });
  await client.start();
};

exports.deactivate = () => client?.stop();
