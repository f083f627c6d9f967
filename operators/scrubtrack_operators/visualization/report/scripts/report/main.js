// A recording's page as a file, which offers each edit as text to paste.

import { startRecording } from "report/recording.js";
import { startSnippets } from "report/snippets.js";

await startRecording(startSnippets());
