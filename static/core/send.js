import { OFFLINE, problemOf } from "./failures.js";
import { csrfToken } from "./page.js";

/** Post a FormData to the API, moving a <progress> as it goes. Rejects with a message and its `problem`. */
export function send(url, body, progress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // fetch() reports no upload progress.
    request.open("POST", url);
    request.setRequestHeader("X-CSRFToken", csrfToken());
    request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
    request.onerror = () => reject(new Error(OFFLINE));
    request.onload = () => {
      if (request.status < 300) return resolve(JSON.parse(request.responseText));
      const problem = problemOf(request.status, request.responseText);
      reject(Object.assign(new Error(problem.detail), { problem }));
    };
    request.send(body);
  });
}
