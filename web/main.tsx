import "./ui/tokens.css";
import "./ui/base.css";
import { render } from "preact";
import { watchToken } from "./api/token.js";
import { startRouter } from "./router.js";
import { App } from "./shell/app.js";
import { applyTheme } from "./shell/theme.js";

applyTheme();
watchToken();
startRouter();
render(<App />, document.getElementById("app") as HTMLElement);
